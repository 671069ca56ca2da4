-- The second delivery of a feed. A row that has not changed since the first must not be added again.
CREATE TABLE meter (id int PRIMARY KEY, total int NOT NULL);

CREATE VIEW earlier.readings AS SELECT n AS id, n AS used FROM generate_series(1, 250) n;
CREATE VIEW files.readings AS
SELECT n AS id, CASE WHEN n % 73 = 0 THEN 'none' ELSE (n + n % 3)::text END AS used FROM generate_series(1, 300) n;
CREATE VIEW mistaken.readings AS SELECT id, CASE WHEN id % 70 = 0 THEN 'x' ELSE used END AS used FROM files.readings
