-- Rows with no key, many of them alike: nothing but the ledger can tell which are loaded.
CREATE TABLE account (id int PRIMARY KEY);
INSERT INTO account SELECT generate_series(1, 20);
CREATE TABLE posting (account_id int NOT NULL REFERENCES account, amount int NOT NULL);
INSERT INTO posting VALUES (1, 1);

CREATE VIEW files.postings AS
SELECT CASE WHEN n % 83 = 0 THEN 99 ELSE 1 + n % 3 END AS account_id, CASE WHEN n % 67 <> 0 THEN n / 7 END AS amount
FROM generate_series(1, 1000) n;
-- One row is left out, and three are spoiled. Each is like others that load.
CREATE VIEW mistaken.postings AS
SELECT account_id, CASE WHEN n % 330 = 9 THEN 'x' ELSE amount::text END AS amount
FROM (SELECT *, row_number() OVER () AS n FROM files.postings) numbered WHERE n <> 150
