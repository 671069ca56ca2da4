-- Rows that are too large to wait in memory.
CREATE TABLE document (id int PRIMARY KEY, body text NOT NULL);
COMMENT ON TABLE document IS 'its ids are drawn, so a view is compared instead';
CREATE VIEW digest AS SELECT id, md5(body) FROM document;
INSERT INTO document SELECT n, '' FROM generate_series(1, 50) n;

CREATE VIEW files.documents AS SELECT n AS id, CASE WHEN n % 61 <> 0 THEN repeat(md5(n::text), 250) END AS body FROM generate_series(1, 200) n
