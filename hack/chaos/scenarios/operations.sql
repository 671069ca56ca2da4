-- Inserts, updates and deletes in one source. Some deletes are refused, and some rows take a value that another gives up.
CREATE TABLE customer (id int PRIMARY KEY, email text UNIQUE NOT NULL, visits int);
INSERT INTO customer SELECT n, 'c' || n FROM generate_series(1, 200) n;
CREATE TABLE invoice (customer_id int REFERENCES customer);
INSERT INTO invoice VALUES (10), (50), (90);
ANALYZE customer;

CREATE VIEW files.customers AS
SELECT n AS id, CASE WHEN n <= 100 THEN 'Delete' WHEN n <= 205 THEN 'Update' ELSE 'Insert' END AS action,
       CASE WHEN n BETWEEN 101 AND 120 THEN 'c' || n + 1 WHEN n > 280 THEN 'c' || n - 280 ELSE 'new' || n END AS email,
       CASE WHEN n > 121 THEN n END AS visits
FROM generate_series(1, 300) n ORDER BY n * 7 % 300;
CREATE VIEW mistaken.customers AS SELECT id, CASE WHEN id % 100 = 30 THEN 'Typo' ELSE action END AS action, email, visits
FROM files.customers
