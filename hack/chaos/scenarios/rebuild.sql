-- Enough rows for Exclusive to set indexes and foreign keys aside, and a trigger that must not fire.
CREATE TABLE store (id int PRIMARY KEY);
INSERT INTO store SELECT generate_series(1, 20);
CREATE TABLE sale (id int PRIMARY KEY, store_id int NOT NULL REFERENCES store, units int NOT NULL);
CREATE INDEX ON sale (store_id) WHERE id > 100;
CREATE TABLE audit (id int);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO app.audit VALUES (new.id); RETURN NULL; END$$;
CREATE TRIGGER audit AFTER INSERT ON sale FOR EACH ROW EXECUTE FUNCTION audit();

CREATE VIEW files.sales AS
SELECT n AS id, CASE WHEN n % 997 = 0 THEN 99 ELSE 1 + n % 20 END AS store_id, n / 5 AS units FROM generate_series(1, 5200) n;
CREATE VIEW mistaken.sales AS SELECT id, CASE WHEN id % 1000 = 0 THEN 99 ELSE store_id END AS store_id, units FROM files.sales
