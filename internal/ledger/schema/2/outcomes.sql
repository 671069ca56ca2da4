-- For outcomes: what became of the rows that a run has written, while a resume or a retry may need that.
CREATE TABLE longshore.outcome (
    id     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_id bigint NOT NULL REFERENCES longshore.run ON DELETE CASCADE,
    page   bytea NOT NULL -- an empty one says that the run has kept them from its beginning
);
CREATE INDEX ON longshore.outcome (run_id);

-- The rows of longshore.reject that an interface table still shows as held or rejected. A later poll need not read them.
CREATE TABLE longshore.waiting (
    run_id   bigint NOT NULL REFERENCES longshore.run ON DELETE CASCADE,
    position bigint NOT NULL,
    step_id  bigint NOT NULL,
    found_by text NOT NULL, -- the interface table, and the columns of outcomes.match with their types
    match    text[] NOT NULL, -- the row's values in those columns
    PRIMARY KEY (run_id, position)
);
CREATE INDEX ON longshore.waiting (step_id);
