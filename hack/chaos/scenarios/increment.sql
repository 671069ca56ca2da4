-- An update that shows if it is applied twice, with rules that read the stored row.
CREATE TABLE stock (id int PRIMARY KEY, qty int NOT NULL CHECK (qty::numeric >= 0));
INSERT INTO stock SELECT n, 10 FROM generate_series(1, 290) n;
ANALYZE stock;

CREATE VIEW files.movements AS
SELECT n AS id, CASE WHEN n % 41 = 0 THEN -50 WHEN n % 43 = 0 THEN 500 ELSE n % 19 - 6 END AS delta
FROM generate_series(1, 300) n ORDER BY n * 7 % 300;
CREATE VIEW mistaken.movements AS SELECT id, CASE WHEN id % 100 = 9 THEN 'x' ELSE delta::text END AS delta FROM files.movements
