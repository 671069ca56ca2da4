-- Documents in leva whose lines balance, and will not once each is rounded.
CREATE TABLE header (document int PRIMARY KEY, total numeric(12,2) NOT NULL);
CREATE TABLE line (
    document int REFERENCES header, line int, account text NOT NULL, amount numeric(12,2) NOT NULL, units int,
    PRIMARY KEY (document, line));
INSERT INTO header SELECT n, 20.41 * n FROM generate_series(1, 100) n;
INSERT INTO line SELECT n, line, 'sales', amount * n, n
FROM generate_series(1, 100) n, (VALUES (1, 20.41), (2, -13.07), (3, -7.34)) lines (line, amount)
