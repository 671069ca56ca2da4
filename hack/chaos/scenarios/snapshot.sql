-- A full snapshot: new, changed, equal and missing rows.
CREATE TABLE price (id int PRIMARY KEY, amount int NOT NULL);
INSERT INTO price SELECT n, n FROM generate_series(-40, 300) n;
DELETE FROM price WHERE id < 1; -- VACUUM FULL then moves every row.
ANALYZE price;

CREATE VIEW files.prices AS
SELECT n AS id, CASE WHEN n % 47 = 0 THEN 'none' ELSE (n + n % 3)::text END AS amount FROM generate_series(81, 380) n;
CREATE VIEW draft.prices AS
SELECT n AS id, CASE WHEN n % 47 = 0 THEN 'none' ELSE (-n)::text END AS amount FROM generate_series(61, 400) n;
CREATE VIEW mistaken.prices AS SELECT id, CASE WHEN id % 80 = 0 THEN 'x' ELSE amount END AS amount FROM files.prices
