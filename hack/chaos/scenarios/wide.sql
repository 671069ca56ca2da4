-- Rows that are too large to wait in memory.
CREATE TABLE document (id int PRIMARY KEY, body text NOT NULL, pages int);
CREATE VIEW compared.document AS SELECT id, pages, md5(body) FROM document;
INSERT INTO document SELECT n, '' FROM generate_series(1, 50) n;

CREATE VIEW files.documents AS
SELECT n AS id, n AS pages, CASE WHEN n % 61 <> 0 THEN repeat(md5(n::text), 250) END AS body FROM generate_series(1, 200) n;
CREATE VIEW mistaken.documents AS SELECT id, pages, CASE WHEN id % 70 <> 0 THEN body END AS body FROM files.documents
