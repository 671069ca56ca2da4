-- How a table was stored when a run last wrote it or looked at it. It tells a rewrite, which keeps the rows, from their loss.
-- A row of the table was there at that time if its xmin is older than this row's, and is not among busy.
CREATE TABLE longshore.sighting (
    id     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    target text NOT NULL,
    leaves jsonb NOT NULL, -- the oid, name and file of the table, or of each partition, unless it was empty
    busy   xid[] NOT NULL, -- the other transactions that were open
    ledger oid NOT NULL -- this table's own, which changes when the ledger is restored from a dump
);
CREATE INDEX ON longshore.sighting (target, id);

-- Digests of the rows that a run has applied and that must not be applied again, while its source may yet be corrected.
CREATE TABLE longshore.voucher (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_id       bigint NOT NULL REFERENCES longshore.run ON DELETE CASCADE,
    from_rejects boolean NOT NULL, -- the rows came from a corrected reject file
    page         bytea NOT NULL
);
ALTER TABLE longshore.voucher ALTER page SET STORAGE EXTERNAL;
CREATE INDEX ON longshore.voucher (run_id);

-- Identifies the fields that the run's vouchers are digests of. It is empty if some of its rows may have none.
ALTER TABLE longshore.run ADD voucher_fields text NOT NULL DEFAULT '';

-- When a run acted on the decision. It then counts no more.
ALTER TABLE longshore.decision ADD used timestamptz;
