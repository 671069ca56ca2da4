ALTER TABLE longshore.run
    ADD tick          text NOT NULL DEFAULT '', -- of a scheduled import
    ADD keeps         boolean NOT NULL DEFAULT false, -- old_rows has all that the run wrote
    ADD undo_sql      text NOT NULL DEFAULT '', -- a sql step's undo, and the settings that it is to run under
    ADD undo_settings jsonb NOT NULL DEFAULT '{}',
    ADD ended_by      text DEFAULT '', -- where a write may span runs: NULL until a start gets to its end, then that start's token
    ADD undone        timestamptz,
    ADD undone_partly boolean NOT NULL DEFAULT false, -- the undo left rows, or named a trigger
    ADD undone_rerun  text NOT NULL DEFAULT ''; -- the latest rerun request when it was undone, which cannot bring it back

-- What a run with keepOldValues did to some rows of one table. The arrays have one element for each row.
CREATE TABLE longshore.old_rows (
    id      bigint GENERATED ALWAYS AS IDENTITY,
    run_id  bigint NOT NULL, -- no foreign key: a streamed run is begun after its rows are written
    write   bigint, -- the first page of those that were written together, unless this is it
    layout  jsonb NOT NULL,
    old     text[], -- the rows as they were; NULL for a page of new rows
    tables  oid[] NOT NULL, -- with tids, where they were stored afterwards; 0 for one that was deleted
    tids    tid[] NOT NULL,
    keys    text[], -- their keys afterwards; NULL may stand for the key that a row had before
    digests bigint[], -- of their values afterwards; NULL for one that was deleted, or not written after all
    objects text[], -- hashes of the business objects that each was part of, before or afterwards, with spaces between
    PRIMARY KEY (run_id, id)
);
ALTER TABLE longshore.old_rows
    ALTER old SET STORAGE EXTERNAL, ALTER tables SET STORAGE EXTERNAL, ALTER tids SET STORAGE EXTERNAL,
    ALTER keys SET STORAGE EXTERNAL, ALTER digests SET STORAGE EXTERNAL;

-- What the ledger held of a step's earlier work when such a run began. An undo puts it back.
CREATE TABLE longshore.old_memory (
    id           bigint GENERATED ALWAYS AS IDENTITY,
    run_id       bigint NOT NULL REFERENCES longshore.run ON DELETE CASCADE,
    of_run       bigint, -- the run of a voucher, a checkpoint, a page of outcomes or a waiting row; NULL for a page of table applied
    page         bytea,
    from_rejects boolean,
    checkpoint   jsonb,
    outcome      bytea,
    waiting      jsonb, -- a row that the run has taken out of that table
    PRIMARY KEY (run_id, id)
);
ALTER TABLE longshore.old_memory ALTER page SET STORAGE EXTERNAL;
