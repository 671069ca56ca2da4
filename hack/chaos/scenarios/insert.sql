-- New rows with their own ids, a lookup, a lookup that creates, and a bad row of each kind.
CREATE TABLE department (id int PRIMARY KEY, code text UNIQUE NOT NULL);
INSERT INTO department SELECT n, 'D' || n FROM generate_series(1, 20) n;
CREATE TABLE brand (id serial PRIMARY KEY, name text NOT NULL);
CREATE TABLE item (
    id serial PRIMARY KEY, sku text UNIQUE NOT NULL, price numeric(8,2) NOT NULL CHECK (price > 0), units int,
    department_id int NOT NULL REFERENCES department, brand_id int REFERENCES brand);
CREATE VIEW compared.item AS SELECT i.id, sku, price, units, department_id, name FROM item i FULL JOIN brand b ON b.id = brand_id;
CREATE VIEW compared.brand AS SELECT name FROM brand;
CREATE VIEW compared.next_id AS SELECT last_value + is_called::int > (SELECT max(id) FROM item) AS is_free FROM item_id_seq;
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'item % is banned', new.sku; END$$;
CREATE TRIGGER refuse BEFORE INSERT ON item FOR EACH ROW WHEN (new.id % 71 = 0) EXECUTE FUNCTION refuse();

CREATE VIEW files.items AS
SELECT CASE WHEN n % 97 = 0 THEN n - 1 ELSE n END AS id, 'S' || CASE WHEN n % 89 = 0 THEN n - 50 ELSE n END AS sku,
       CASE WHEN n % 53 = 0 THEN '12x' WHEN n % 59 = 0 THEN '-1' ELSE n || '.25' END AS price, n AS units,
       'D' || CASE WHEN n % 61 = 0 THEN 99 ELSE 1 + n % 20 END AS department, 'B' || n % 37 AS brand
FROM generate_series(1, 300) n ORDER BY n * 7 % 300;
CREATE VIEW mistaken.items AS SELECT id, sku, price || CASE WHEN id % 100 = 7 THEN 'x' ELSE '' END AS price, units, department, brand
FROM files.items
