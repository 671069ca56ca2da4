-- A snapshot of a partitioned table. Its new rows go to the default partition, until the DBA gives them one of their own.
CREATE TABLE meter (id int PRIMARY KEY);
INSERT INTO meter SELECT generate_series(0, 9);
CREATE TABLE reading (id int PRIMARY KEY, meter_id int NOT NULL REFERENCES meter, amount int NOT NULL) PARTITION BY RANGE (id);
CREATE TABLE reading_0 PARTITION OF reading FOR VALUES FROM (0) TO (100);
CREATE TABLE reading_100 PARTITION OF reading FOR VALUES FROM (100) TO (200);
CREATE TABLE reading_default PARTITION OF reading DEFAULT;
INSERT INTO reading SELECT n, n % 10, n FROM generate_series(0, 199) n;
DELETE FROM reading WHERE id % 100 = 0; -- VACUUM FULL then moves every row.
ANALYZE reading;

CREATE VIEW files.readings AS
SELECT n AS id, n % 10 AS meter_id, CASE WHEN n % 47 = 0 THEN 'none' ELSE (n + n % 3)::text END AS amount
FROM generate_series(1, 1100) n WHERE n % 5 <> 0 ORDER BY n * 7 % 1100;
CREATE VIEW mistaken.readings AS SELECT id, meter_id, CASE WHEN id % 180 = 1 THEN 'x' ELSE amount END AS amount FROM files.readings
