CREATE SCHEMA longshore;
CREATE FUNCTION longshore.fence() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF pg_catalog.current_setting('longshore.conversion', true) IS DISTINCT FROM TG_ARGV[0] THEN
        RAISE EXCEPTION 'table %.% is closed to writes: its amounts are half converted %', TG_TABLE_SCHEMA, TG_TABLE_NAME, TG_ARGV[1]
            USING ERRCODE = 'object_not_in_prerequisite_state',
                  HINT = 'Let the conversion finish, run it again if it has stopped, or reverse it with longshore undo.';
    END IF;
    RETURN NULL;
END $$;
CREATE TABLE longshore.amounts_2 (
    key_1 integer,
    place tid,
    old_1 numeric,
    new_1 numeric
);
ALTER TABLE ONLY longshore.amounts_2 REPLICA IDENTITY FULL;
CREATE TABLE longshore.applied (
    id bigint NOT NULL,
    step_id bigint NOT NULL,
    page bytea NOT NULL
);
ALTER TABLE ONLY longshore.applied ALTER COLUMN page SET STORAGE EXTERNAL;
ALTER TABLE longshore.applied ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME longshore.applied_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE longshore.checkpoint (
    run_id bigint NOT NULL,
    settled bytea NOT NULL,
    counts jsonb NOT NULL,
    warned bytea
);
ALTER TABLE ONLY longshore.checkpoint ALTER COLUMN settled SET STORAGE EXTERNAL;
ALTER TABLE ONLY longshore.checkpoint REPLICA IDENTITY FULL;
CREATE TABLE longshore.conversion (
    id bigint NOT NULL,
    step_id bigint NOT NULL,
    from_currency text NOT NULL,
    to_currency text NOT NULL,
    fingerprint text NOT NULL,
    revision text NOT NULL,
    state text NOT NULL,
    started timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);
ALTER TABLE longshore.conversion ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME longshore.conversion_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE longshore.conversion_moved (
    conversion_id bigint NOT NULL,
    relation regclass NOT NULL
);
CREATE TABLE longshore.conversion_record (
    id bigint NOT NULL,
    conversion_id bigint NOT NULL,
    table_name text NOT NULL,
    relation regclass NOT NULL,
    layout jsonb NOT NULL
);
ALTER TABLE longshore.conversion_record ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME longshore.conversion_record_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE longshore.conversion_task (
    record_id bigint NOT NULL,
    first bigint NOT NULL,
    size bigint NOT NULL
);
CREATE TABLE longshore.decision (
    step_id bigint NOT NULL,
    digest bytea NOT NULL,
    release boolean NOT NULL,
    choice text,
    decided_by text NOT NULL,
    decided timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);
CREATE TABLE longshore.format (
    version integer NOT NULL
);
CREATE TABLE longshore.lease (
    holder text NOT NULL,
    name text NOT NULL,
    shared boolean NOT NULL,
    step_id bigint NOT NULL,
    trial boolean NOT NULL,
    epoch bigint NOT NULL,
    expires timestamp with time zone NOT NULL,
    evicted boolean DEFAULT false NOT NULL
);
CREATE TABLE longshore.reject (
    run_id bigint NOT NULL,
    "position" bigint NOT NULL,
    verdict text NOT NULL,
    file integer NOT NULL,
    line bigint NOT NULL,
    cells bytea[] NOT NULL,
    kinds bytea,
    causes text[] NOT NULL,
    messages bytea[] NOT NULL,
    digest bytea,
    candidates text[]
);
CREATE TABLE longshore.resource (
    namespace text NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    revision text NOT NULL,
    replaced text[] DEFAULT '{}'::text[] NOT NULL,
    rerun text DEFAULT ''::text NOT NULL,
    rerun_revision text DEFAULT ''::text NOT NULL
);
CREATE TABLE longshore.rounding_journal (
    run_id bigint NOT NULL,
    table_name text NOT NULL,
    group_key jsonb NOT NULL,
    largest_line jsonb NOT NULL,
    total_before numeric NOT NULL,
    total_after numeric NOT NULL,
    difference numeric NOT NULL
);
ALTER TABLE ONLY longshore.rounding_journal REPLICA IDENTITY FULL;
CREATE TABLE longshore.run (
    id bigint NOT NULL,
    step_id bigint NOT NULL,
    part text NOT NULL,
    trial boolean NOT NULL,
    token text NOT NULL,
    revision text NOT NULL,
    fingerprint text NOT NULL,
    content text NOT NULL,
    target text NOT NULL,
    storage text NOT NULL,
    lost text DEFAULT ''::text NOT NULL,
    loaded boolean DEFAULT false NOT NULL,
    state text DEFAULT 'Running'::text NOT NULL,
    first_xid xid8 DEFAULT pg_current_xact_id() NOT NULL,
    started timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    finished timestamp with time zone,
    outcome jsonb DEFAULT '{}'::jsonb NOT NULL,
    report jsonb DEFAULT '{}'::jsonb NOT NULL
);
ALTER TABLE longshore.run ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME longshore.run_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE longshore.seal (
    target text NOT NULL,
    relation regclass NOT NULL,
    sealed_by text NOT NULL,
    occasion text NOT NULL,
    sealed timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);
CREATE TABLE longshore.share (
    step_id bigint NOT NULL,
    number integer NOT NULL,
    token text NOT NULL,
    epoch bigint NOT NULL,
    holder text,
    touched timestamp with time zone,
    done boolean DEFAULT false NOT NULL
);
CREATE TABLE longshore.step (
    id bigint NOT NULL,
    namespace text NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    step text NOT NULL,
    epoch bigint DEFAULT 0 NOT NULL,
    worker text DEFAULT ''::text NOT NULL,
    done_in text[] DEFAULT '{}'::text[] NOT NULL,
    reruns text[] DEFAULT '{}'::text[] NOT NULL
);
ALTER TABLE longshore.step ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME longshore.step_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE longshore.tick (
    namespace text NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    tick text NOT NULL,
    run text DEFAULT ''::text NOT NULL,
    steps text[] DEFAULT '{}'::text[] NOT NULL
);
CREATE TABLE longshore.trial (
    fingerprint text NOT NULL,
    passed timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);
CREATE TABLE public.customer (
    id integer NOT NULL,
    name text
);
CREATE TABLE public.event (
    n integer,
    what text
);
CREATE TABLE public.item (
    id integer NOT NULL,
    price numeric(10,2)
);
CREATE TABLE public.log (
    what text
);
CREATE TABLE public.orders (
    id integer NOT NULL,
    customer_id integer,
    total integer
);
INSERT INTO longshore.amounts_2 VALUES (1, '(0,1)', 753.45, 100.00);
INSERT INTO longshore.amounts_2 VALUES (2, '(0,2)', 75.35, 10.00);
INSERT INTO longshore.checkpoint VALUES (12, '\x0102', '{"held": 0, "read": 0, "deleted": 0, "removed": 0, "skipped": 0, "updated": 0, "inserted": 2, "rejected": 0, "unchanged": 0}', NULL);
INSERT INTO longshore.checkpoint VALUES (12, '\x0502', '{"held": 0, "read": 0, "deleted": 0, "removed": 0, "skipped": 0, "updated": 0, "inserted": 2, "rejected": 0, "unchanged": 0}', NULL);
INSERT INTO longshore.conversion OVERRIDING SYSTEM VALUE VALUES (2, 5, 'HRK', 'EUR', '5f0829a167f92b0671f46f89e7bde4c2', 'cutover', 'Converted', '2027-01-02 13:41:16.230124+00');
INSERT INTO longshore.conversion_record OVERRIDING SYSTEM VALUE VALUES (2, 2, 'public.item', 'public.item', '{"key": ["id"], "rows": 2, "columns": ["price"], "fingerprint": "5f0829a167f92b0671f46f89e7bde4c2"}');
INSERT INTO longshore.decision VALUES (11, '\x4ca7227e6affcbca81c960e5940fc1fb', true, '3', 'ana as postgres', '2027-01-02 13:41:17.042756+00');
INSERT INTO longshore.decision VALUES (11, '\x05f76fd4c6ae3b5c84ea8e145995e091', true, NULL, 'ana as postgres', '2027-01-02 13:41:17.435202+00');
INSERT INTO longshore.decision VALUES (11, '\xc3d41e3820aab61ab9e06552246e9e1d', false, NULL, 'ana as postgres', '2027-01-02 13:41:17.797356+00');
INSERT INTO longshore.format VALUES (1);
INSERT INTO longshore.lease VALUES ('VRSI6UNQIGQZ4WV57Q4OH4VNY7', 'table public.event', false, 12, false, 0, '2027-01-02 13:41:38.059221+00', false);
INSERT INTO longshore.reject VALUES (11, 1, 'Held', 0, 3, '{"\\x32","\\x536d697468","\\x3230"}', '\x010101', '{"customer matches more than one row of public.customer"}', '{"\\x637573746f6d65722022536d69746822206d617463686573206d6f7265207468616e206f6e6520726f77206f66207075626c69632e637573746f6d6572"}', '\x4ca7227e6affcbca81c960e5940fc1fb', '{2,3}');
INSERT INTO longshore.reject VALUES (11, 2, 'Held', 0, 4, '{"\\x33","\\x4a6f6e6573","\\x353030"}', '\x010101', '{"rule large: the check failed"}', '{"\\x72756c65206c617267653a2074686520636865636b206661696c6564"}', '\x05f76fd4c6ae3b5c84ea8e145995e091', NULL);
INSERT INTO longshore.reject VALUES (11, 3, 'Held', 0, 5, '{"\\x34","\\x4a6f6e6573","\\x39303030"}', '\x010101', '{"rule large: the check failed"}', '{"\\x72756c65206c617267653a2074686520636865636b206661696c6564"}', '\xc3d41e3820aab61ab9e06552246e9e1d', NULL);
INSERT INTO longshore.reject VALUES (11, 4, 'Held', 0, 6, '{"\\x35","\\x4a6f6e6573","\\x373030"}', '\x010101', '{"rule large: the check failed"}', '{"\\x72756c65206c617267653a2074686520636865636b206661696c6564"}', '\x15ac509ae7793b79a9ad633e97cf6d41', NULL);
INSERT INTO longshore.resource VALUES ('', 'ConversionRun', 'euro', 'cutover', '{mock}', '', '');
INSERT INTO longshore.resource VALUES ('', 'ImportBatch', 'orders', '', '{}', '', '');
INSERT INTO longshore.resource VALUES ('', 'ImportBatch', 'events', '', '{}', '', '');
INSERT INTO longshore.run OVERRIDING SYSTEM VALUE VALUES (1, 1, '', false, 'SWDHMMUN4YCJRBPDQFRMFHM5SD', 'mock', 'cfbe3f824a47826fa209f517c6aed66d', '', '', '', '', false, 'Succeeded', '758', '2027-01-02 13:41:15.116868+00', '2027-01-02 13:41:15.118571+00', '{"reason": "Applied", "message": "truncated item"}', '{"stages": [{"stage": "Starting", "seconds": 0.14637246}, {"stage": "Writing", "seconds": 0.06546975}], "profile": {"serverBusy": [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 4, 98, 92, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 98, 100, 98, 100, 100, 97, 99, 99, 99, 92], "statements": [{"sql": "SELECT c.oid, (SELECT format(?, named.relnamespace::regnamespace, named.relname) FROM pg_class named WHERE named.oid = c.oid), c.relkind::text, c.relkind = ? OR c.relispartition, EXISTS (SELECT FROM p ... d = ? JOIN pg_inherits i ON i.inhparent = tree.oid AND NOT i.inhdetachpending ) SELECT oid FROM tree)) AND leaf.relkind IN (?, ?)) leaves WHERE c.oid = to_regclass($1) AND c.relkind IN (?, ?, ?, ?, ?)", "calls": 1, "seconds": 0.046440341, "wallSeconds": 0.046440340999999996, "longestSeconds": 0.046440341}, {"sql": "SELECT s.target, s.sealed_by, s.sealed FROM unnest($1::text[]) emptied (name), longshore.seal s, LATERAL (SELECT emptied.name::regclass UNION SELECT pg_partition_ancestors(emptied.name::regclass)) cov ... ed < $3) AND (s.relation = covered.relation OR s.target = (SELECT format(?, named.relnamespace::regnamespace, named.relname) FROM pg_class named WHERE named.oid = covered.relation)) ORDER BY ? LIMIT ?", "calls": 1, "seconds": 0.005778703, "wallSeconds": 0.005778702999999996, "longestSeconds": 0.005778703}, {"sql": "SELECT DISTINCT (SELECT format(?, named.relnamespace::regnamespace, named.relname) FROM pg_class named WHERE named.oid = member.oid) FROM unnest($1::text[]) listed (name), LATERAL (WITH RECURSIVE tree ... ss parent ON parent.oid = tree.oid AND parent.relkind = ? JOIN pg_inherits i ON i.inhparent = tree.oid AND NOT i.inhdetachpending ) SELECT oid FROM tree) member WHERE member.oid IS NOT NULL ORDER BY ?", "calls": 1, "seconds": 0.004260264, "wallSeconds": 0.004260264000000014, "longestSeconds": 0.004260264}, {"sql": "INSERT INTO longshore.run AS r (step_id, trial, token, revision, part, fingerprint, content, target, storage) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING r.part, r.fingerprint, r.content, r.target, r.storage, r.id, r.trial, r.token, r.revision, r.state, r.loaded, r.lost, r.first_xid::text, r.started, r.finished, r.outcome, r.report", "calls": 1, "seconds": 0.003627103, "wallSeconds": 0.0036271029999999926, "longestSeconds": 0.003627103}, {"sql": "TRUNCATE public.item", "calls": 1, "seconds": 0.001733091, "wallSeconds": 0.0017330909999999922, "longestSeconds": 0.001733091}, {"sql": "SELECT DISTINCT target FROM longshore.run WHERE target = ANY ($1) ORDER BY ?", "calls": 1, "seconds": 0.001684848, "wallSeconds": 0.0016848479999999888, "longestSeconds": 0.001684848}, {"sql": "commit", "calls": 1, "seconds": 0.001554132, "wallSeconds": 0.0015541320000000136, "longestSeconds": 0.001554132}, {"sql": "SELECT c.id, c.from_currency, c.to_currency, c.fingerprint, c.revision, c.state, s.namespace, s.kind, s.name, s.step, r.id, r.table_name, r.relation::oid, r.layout, coalesce((SELECT format(?, named.re ... ON oid = m.relation WHERE m.conversion_id = c.id) FROM longshore.conversion c JOIN longshore.step s ON s.id = c.step_id JOIN longshore.conversion_record r ON r.conversion_id = c.id ORDER BY c.id, r.id", "calls": 1, "seconds": 0.001362605, "wallSeconds": 0.001362604999999989, "longestSeconds": 0.001362605}], "slotSeconds": 0.002}}');
INSERT INTO longshore.run OVERRIDING SYSTEM VALUE VALUES (2, 2, '', false, 'SWDHMMUN4YCJRBPDQFRMFHM5SD', 'mock', '12825936018115db1910008ba4671aa5', '68ad2da6379e2aaec3d111c835b719c05566e3d6010a35f5e95593a492059ee7', 'public.item', '16410/16731', 'Truncated', true, 'Succeeded', '765', '2027-01-02 13:41:15.187051+00', '2027-01-02 13:41:15.22341+00', '{"rows": {"held": 0, "read": 2, "deleted": 0, "removed": 0, "skipped": 0, "updated": 0, "inserted": 2, "rejected": 0, "unchanged": 0}, "reason": "Applied", "message": "2 inserted", "statistics": [{"time": "2027-01-02T13:41:15Z", "table": "public.item", "duration": "29ms"}]}', '{"files": [{"name": "items.csv", "size": 26, "fields": ["id", "price"], "layout": {"quote": "\"", "format": "CSV", "encoding": "utf-8", "delimiter": ",", "headerLine": 1}, "sha256": "e1f4ec6e29b79e840c156b84986eb3c46e560c812183e5a457ee33d03d2dd50c"}], "stages": [{"stage": "Starting", "seconds": 0.050615061}, {"rows": 2, "stage": "Checking", "seconds": 0.001944448}, {"stage": "Comparing", "seconds": 0.00002635}, {"rows": 2, "stage": "Writing", "seconds": 0.004092823}, {"stage": "GatheringStats", "seconds": 0.030701736}], "profile": {"serverBusy": [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 61, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 98, 94, 98, 95, 100, 76, 23, 88, 74, 96, 100, 100, 84, 87, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 96, 100, 100, 100, 99, 98, 100, 95, 95, 3], "statements": [{"sql": "SELECT c.oid, (SELECT format(?, named.relnamespace::regnamespace, named.relname) FROM pg_class named WHERE named.oid = c.oid), c.relkind::text, c.relkind = ? OR c.relispartition, EXISTS (SELECT FROM p ... d = ? JOIN pg_inherits i ON i.inhparent = tree.oid AND NOT i.inhdetachpending ) SELECT oid FROM tree)) AND leaf.relkind IN (?, ?)) leaves WHERE c.oid = to_regclass($1) AND c.relkind IN (?, ?, ?, ?, ?)", "calls": 2, "seconds": 0.047971254000000005, "wallSeconds": 0.047971254000000005, "longestSeconds": 0.027028023}, {"sql": "commit", "calls": 7, "seconds": 0.00556435, "wallSeconds": 0.005564349999999996, "longestSeconds": 0.002250748}, {"sql": "SELECT bool_or(relkind = ?), bool_and(CASE WHEN $2 THEN has_table_privilege(oid, ?) ELSE pg_has_role(relowner, ?) END) OR (SELECT pg_has_role(datdba, ?) FROM pg_database WHERE datname = current_databa ... ION ALL SELECT i.inhrelid FROM tree JOIN pg_class parent ON parent.oid = tree.oid AND parent.relkind = ? JOIN pg_inherits i ON i.inhparent = tree.oid AND NOT i.inhdetachpending ) SELECT oid FROM tree)", "calls": 1, "seconds": 0.004072932, "wallSeconds": 0.004072932000000001, "longestSeconds": 0.004072932}, {"sql": "SELECT $4 <> ? AND $4 || ? || $2 <> ALL (reruns), EXISTS (SELECT FROM longshore.run WHERE step_id = $1 AND part = $2 AND target = $3 AND loaded AND lost = ? AND NOT trial) FROM longshore.step WHERE id = $1", "calls": 1, "seconds": 0.001583416, "wallSeconds": 0.0015834159999999972, "longestSeconds": 0.001583416}, {"sql": "WITH noted AS (INSERT INTO longshore.checkpoint (run_id, settled, counts, warned) VALUES ($1, $2, $3, $5)) UPDATE longshore.run SET loaded = true WHERE id = $1 AND $4 AND NOT loaded", "calls": 1, "seconds": 0.001214032, "wallSeconds": 0.0012140319999999968, "longestSeconds": 0.001214032}, {"sql": "BEGIN", "calls": 4, "seconds": 0.000976706, "wallSeconds": 0.0009767060000000043, "longestSeconds": 0.000335554}, {"sql": "BEGIN", "calls": 4, "seconds": 0.0008613830000000001, "wallSeconds": 0.0008613829999999933, "longestSeconds": 0.00028623}, {"sql": "WITH lost AS ( UPDATE longshore.run SET lost = CASE WHEN storage = $2 THEN $3 ELSE $4 END WHERE target = $1 AND NOT trial AND lost <> $4 AND (storage <> $2 OR loaded AND lost = ?) AND NOT EXISTS (SELECT FROM public.item) RETURNING step_id) DELETE FROM longshore.applied WHERE step_id IN (SELECT step_id FROM lost)", "calls": 1, "seconds": 0.000763405, "wallSeconds": 0.0007634050000000017, "longestSeconds": 0.000763405}], "rowsWritten": [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0], "slotSeconds": 0.001, "threadsBusy": [[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 35, 100, 100, 100, 64, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]]}, "strategy": {"key": ["id"], "threads": 4, "writers": 4, "chunkSize": 10000, "operation": "Insert", "writeMode": "Chunked", "lookupCacheRows": 500000}, "sourceRows": 2}');
INSERT INTO longshore.run OVERRIDING SYSTEM VALUE VALUES (3, 3, '', false, 'SWDHMMUN4YCJRBPDQFRMFHM5SD', 'mock', '0bfa7e7c5619b5c78d7a18a8e9fde5d6', '', '', '', '', false, 'Succeeded', '773', '2027-01-02 13:41:15.251414+00', '2027-01-02 13:41:15.251957+00', '{"reason": "Checked", "message": "found 828.80, expected 828.80"}', '{"check": {"found": "828.80", "expected": "828.80"}, "stages": [{"stage": "Starting", "seconds": 0.01073451}, {"stage": "Checking", "seconds": 0.005968598}], "profile": {"serverBusy": [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 90, 84, 100, 100, 87, 100, 100, 93, 100, 99, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 77, 92, 100, 81], "statements": [{"sql": "rollback", "calls": 1, "seconds": 0.002609076, "wallSeconds": 0.002609076, "longestSeconds": 0.002609076}, {"sql": "WITH longshore_totals AS MATERIALIZED ( SELECT (SELECT sum(price) FROM item ) AS found, (NULL::text ) AS expected) SELECT found::text, format_type(f.oid, -?), f.typcategory = ?, expected::text, format_type(e.oid, -?), e.typcategory = ? FROM longshore_totals, pg_catalog.pg_type f, pg_catalog.pg_type e WHERE f.oid = pg_typeof(found) AND e.oid = pg_typeof(expected)", "calls": 1, "seconds": 0.000809685, "wallSeconds": 0.0008096849999999992, "longestSeconds": 0.000809685}, {"sql": "SELECT $1::text::numeric = $2::text::numeric OR abs($1::text::numeric - $2::text::numeric) <= ?::numeric AND abs($2::text::numeric) < ?", "calls": 1, "seconds": 0.000610646, "wallSeconds": 0.0006106459999999994, "longestSeconds": 0.000610646}, {"sql": "SELECT CASE WHEN objsubid = ? AND mode = ? THEN pg_advisory_xact_lock_shared(key) WHEN objsubid = ? THEN pg_advisory_xact_lock(key) WHEN mode = ? THEN pg_advisory_xact_lock_shared(classid::int, objid: ... classid::int, objid::int) END FROM pg_catalog.pg_locks, LATERAL (SELECT classid::bigint << ? | objid::bigint) whole (key) WHERE locktype = ? AND pid = pg_backend_pid(); SELECT pg_advisory_unlock_all()", "calls": 1, "seconds": 0.000568533, "wallSeconds": 0.0005685329999999995, "longestSeconds": 0.000568533}, {"sql": "INSERT INTO longshore.run AS r (step_id, trial, token, revision, part, fingerprint, content, target, storage) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING r.part, r.fingerprint, r.content, r.target, r.storage, r.id, r.trial, r.token, r.revision, r.state, r.loaded, r.lost, r.first_xid::text, r.started, r.finished, r.outcome, r.report", "calls": 1, "seconds": 0.000562254, "wallSeconds": 0.0005622540000000016, "longestSeconds": 0.000562254}, {"sql": "BEGIN", "calls": 1, "seconds": 0.000262064, "wallSeconds": 0.00026206399999999935, "longestSeconds": 0.000262064}, {"sql": "BEGIN", "calls": 1, "seconds": 0.000199239, "wallSeconds": 0.00019923900000000036, "longestSeconds": 0.000199239}, {"sql": "SET LOCAL transaction_read_only = on", "calls": 1, "seconds": 0.000056855, "wallSeconds": 0.00005685499999999975, "longestSeconds": 0.000056855}], "slotSeconds": 0.00025}}');
INSERT INTO longshore.run OVERRIDING SYSTEM VALUE VALUES (4, 4, '', false, 'SWDHMMUN4YCJRBPDQFRMFHM5SD', 'mock', '85d9f4e1f9e9e5e7e178e8a906a6e621', '', '', '', '', false, 'Succeeded', '777', '2027-01-02 13:41:15.331953+00', '2027-01-02 13:41:15.333411+00', '{"reason": "Applied", "message": "ran the SQL"}', '{"stages": [{"stage": "Starting", "seconds": 0.031651081}, {"stage": "Writing", "seconds": 0.04384481}], "profile": {"serverBusy": [0, 0, 0, 0, 0, 0, 0, 0, 0, 7, 99, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 99, 100, 95, 97, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 99, 96, 98, 100, 100, 100, 93, 100, 100, 100, 97, 98, 49], "statements": [{"sql": "WITH code (text) AS ( SELECT $1::text UNION ALL SELECT prosrc FROM pg_catalog.pg_proc UNION ALL SELECT pg_get_function_sqlbody(oid) FROM pg_catalog.pg_proc WHERE prosqlbody::text LIKE ? || ?::regproc: ... true)), ?) FROM custom WHERE ? = ANY (pg_settings_get_flags(name)) IS NOT FALSE), ?, (SELECT coalesce(jsonb_agg(oid::text), ?) FROM pg_catalog.pg_class WHERE relnamespace = pg_my_temp_schema()))::text", "calls": 1, "seconds": 0.031340314, "wallSeconds": 0.031340313999999994, "longestSeconds": 0.031340314}, {"sql": "SELECT $1 ~* ? OR EXISTS ( SELECT FROM pg_catalog.pg_proc WHERE prosrc ~* ? OR prosqlbody::text LIKE ANY (ARRAY( SELECT ? || oid || ? FROM pg_catalog.pg_proc WHERE proname = ?)))", "calls": 1, "seconds": 0.01895049, "wallSeconds": 0.01895049, "longestSeconds": 0.01895049}, {"sql": "DO ?", "calls": 3, "seconds": 0.008498063, "wallSeconds": 0.008498063, "longestSeconds": 0.004642597}, {"sql": "rollback", "calls": 1, "seconds": 0.002567833, "wallSeconds": 0.0025678329999999985, "longestSeconds": 0.002567833}, {"sql": "SELECT CASE WHEN objsubid = ? AND mode = ? THEN pg_advisory_xact_lock_shared(key) WHEN objsubid = ? THEN pg_advisory_xact_lock(key) WHEN mode = ? THEN pg_advisory_xact_lock_shared(classid::int, objid: ... classid::int, objid::int) END FROM pg_catalog.pg_locks, LATERAL (SELECT classid::bigint << ? | objid::bigint) whole (key) WHERE locktype = ? AND pid = pg_backend_pid(); SELECT pg_advisory_unlock_all()", "calls": 1, "seconds": 0.001330126, "wallSeconds": 0.001330126000000001, "longestSeconds": 0.001330126}, {"sql": "INSERT INTO longshore.run AS r (step_id, trial, token, revision, part, fingerprint, content, target, storage) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING r.part, r.fingerprint, r.content, r.target, r.storage, r.id, r.trial, r.token, r.revision, r.state, r.loaded, r.lost, r.first_xid::text, r.started, r.finished, r.outcome, r.report", "calls": 1, "seconds": 0.000945108, "wallSeconds": 0.0009451080000000001, "longestSeconds": 0.000945108}, {"sql": "SAVEPOINT longshore", "calls": 1, "seconds": 0.000908454, "wallSeconds": 0.000908454000000003, "longestSeconds": 0.000908454}, {"sql": "BEGIN", "calls": 2, "seconds": 0.000542484, "wallSeconds": 0.0005424840000000028, "longestSeconds": 0.000394361}], "slotSeconds": 0.001}}');
INSERT INTO longshore.run OVERRIDING SYSTEM VALUE VALUES (5, 5, '', false, 'SWDHMMUN4YCJRBPDQFRMFHM5SD', 'mock', '5f0829a167f92b0671f46f89e7bde4c2', '', '', '', '', false, 'Succeeded', '783', '2027-01-02 13:41:15.356061+00', '2027-01-02 13:41:15.416048+00', '{"rows": {"held": 0, "read": 2, "deleted": 0, "removed": 0, "skipped": 0, "updated": 2, "inserted": 0, "rejected": 0, "unchanged": 0}, "reason": "Applied", "message": "converted 2 rows of 1 table from HRK to EUR"}', '{"stages": [{"stage": "Starting", "seconds": 0.017769577}, {"stage": "WaitingForLock", "seconds": 0.031936217}, {"rows": 2, "stage": "Checking", "seconds": 0.014877597}, {"rows": 2, "stage": "Writing", "seconds": 0.008867719}, {"stage": "GatheringStats", "seconds": 0.002291869}], "profile": {"serverBusy": [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 71, 98, 86, 89, 91, 95, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 97, 29, 58, 100, 97, 98, 93, 97, 99, 100, 33, 0, 0, 48, 95, 100, 100, 86, 100, 100, 100, 97, 100, 100, 98, 100, 98, 100, 100, 100, 95, 96, 72], "statements": [{"sql": "SELECT c.oid, (SELECT format(?, named.relnamespace::regnamespace, named.relname) FROM pg_class named WHERE named.oid = c.oid), c.relkind::text, c.relkind = ? OR c.relispartition, EXISTS (SELECT FROM p ... d = ? JOIN pg_inherits i ON i.inhparent = tree.oid AND NOT i.inhdetachpending ) SELECT oid FROM tree)) AND leaf.relkind IN (?, ?)) leaves WHERE c.oid = to_regclass($1) AND c.relkind IN (?, ?, ?, ?, ?)", "calls": 1, "seconds": 0.02492794, "wallSeconds": 0.024927939999999996, "longestSeconds": 0.02492794}, {"sql": "SELECT count(*), ARRAY[coalesce(sum(t.\"price\"::numeric), ?)::text] FROM public.item t", "calls": 1, "seconds": 0.004159092, "wallSeconds": 0.004159092000000003, "longestSeconds": 0.004159092}, {"sql": "SELECT ARRAY[count(*) FILTER (WHERE abs(new_1) >= ?::numeric), count(*) FILTER (WHERE new_1 = ? AND old_1 <> ?)]::bigint[], ARRAY[coalesce(sum(old_1), ?)::text], ARRAY[coalesce(sum(new_1), ?)::text] FROM longshore.amounts_1 r WHERE true", "calls": 1, "seconds": 0.003789767, "wallSeconds": 0.0037897670000000064, "longestSeconds": 0.003789767}, {"sql": "UPDATE longshore.conversion_record SET layout = $2 WHERE id = $1", "calls": 1, "seconds": 0.003439512, "wallSeconds": 0.0034395119999999987, "longestSeconds": 0.003439512}, {"sql": "UPDATE public.item AS old SET \"price\" = (round(div(old.\"price\"::numeric, (?::numeric * ?::numeric)) * ?::numeric, ?))::numeric WHERE (true )", "calls": 1, "seconds": 0.002546221, "wallSeconds": 0.0025462210000000013, "longestSeconds": 0.002546221}, {"sql": "DO ?", "calls": 1, "seconds": 0.002074823, "wallSeconds": 0.0020748230000000034, "longestSeconds": 0.002074823}, {"sql": "SELECT array_agg(CASE WHEN relkind = ? AND oid <> ALL ($1) THEN ? ELSE ? END || oid::regclass ORDER BY oid), array_agg(oid), current_setting(?)::interval, least(current_setting(?)::interval / ?, ?) FROM pg_class WHERE relkind IN (?, ?) AND (oid = ANY ($1) OR oid = ANY ($2::text[]::regclass[]) AND has_table_privilege(oid, ?))", "calls": 1, "seconds": 0.001857748, "wallSeconds": 0.0018577479999999993, "longestSeconds": 0.001857748}, {"sql": "commit", "calls": 2, "seconds": 0.001666962, "wallSeconds": 0.0016669619999999993, "longestSeconds": 0.001096445}], "rowsWritten": [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0], "slotSeconds": 0.001}, "conversion": {"to": "EUR", "from": "HRK", "rate": "at 1 EUR = 7.53450 HRK", "totals": [{"rows": 2, "after": "110.00", "table": "public.item", "before": "828.80", "column": "price"}]}}');
INSERT INTO longshore.run OVERRIDING SYSTEM VALUE VALUES (6, 1, '', false, 'AWHAPHGQ7KJY5ZS6SWWHKNQ2MP', 'cutover', 'cfbe3f824a47826fa209f517c6aed66d', '', '', '', '', false, 'Succeeded', '790', '2027-01-02 13:41:15.947815+00', '2027-01-02 13:41:15.948817+00', '{"reason": "Applied", "message": "truncated item"}', '{"stages": [{"stage": "Starting", "seconds": 0.063779522}, {"stage": "Writing", "seconds": 0.070449143}], "profile": {"serverBusy": [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 85, 98, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 98, 99, 100, 100, 93, 97, 99, 97, 100, 100, 100, 100, 100, 100, 98, 96, 11], "statements": [{"sql": "SELECT c.oid, (SELECT format(?, named.relnamespace::regnamespace, named.relname) FROM pg_class named WHERE named.oid = c.oid), c.relkind::text, c.relkind = ? OR c.relispartition, EXISTS (SELECT FROM p ... d = ? JOIN pg_inherits i ON i.inhparent = tree.oid AND NOT i.inhdetachpending ) SELECT oid FROM tree)) AND leaf.relkind IN (?, ?)) leaves WHERE c.oid = to_regclass($1) AND c.relkind IN (?, ?, ?, ?, ?)", "calls": 2, "seconds": 0.053226196, "wallSeconds": 0.053226196, "longestSeconds": 0.039354578}, {"sql": "SELECT s.target, s.sealed_by, s.sealed FROM unnest($1::text[]) emptied (name), longshore.seal s, LATERAL (SELECT emptied.name::regclass UNION SELECT pg_partition_ancestors(emptied.name::regclass)) cov ... ed < $3) AND (s.relation = covered.relation OR s.target = (SELECT format(?, named.relnamespace::regnamespace, named.relname) FROM pg_class named WHERE named.oid = covered.relation)) ORDER BY ? LIMIT ?", "calls": 1, "seconds": 0.005282186, "wallSeconds": 0.005282185999999994, "longestSeconds": 0.005282186}, {"sql": "SELECT c.id, c.from_currency, c.to_currency, c.fingerprint, c.revision, c.state, s.namespace, s.kind, s.name, s.step, r.id, r.table_name, r.relation::oid, r.layout, coalesce((SELECT format(?, named.re ... ON oid = m.relation WHERE m.conversion_id = c.id) FROM longshore.conversion c JOIN longshore.step s ON s.id = c.step_id JOIN longshore.conversion_record r ON r.conversion_id = c.id ORDER BY c.id, r.id", "calls": 1, "seconds": 0.002168625, "wallSeconds": 0.0021686249999999935, "longestSeconds": 0.002168625}, {"sql": "SELECT DISTINCT (SELECT format(?, named.relnamespace::regnamespace, named.relname) FROM pg_class named WHERE named.oid = member.oid) FROM unnest($1::text[]) listed (name), LATERAL (WITH RECURSIVE tree ... ss parent ON parent.oid = tree.oid AND parent.relkind = ? JOIN pg_inherits i ON i.inhparent = tree.oid AND NOT i.inhdetachpending ) SELECT oid FROM tree) member WHERE member.oid IS NOT NULL ORDER BY ?", "calls": 1, "seconds": 0.001951278, "wallSeconds": 0.0019512780000000007, "longestSeconds": 0.001951278}, {"sql": "DROP TABLE IF EXISTS longshore.amounts_1; WITH forgotten AS (DELETE FROM longshore.conversion_record WHERE id = ? RETURNING conversion_id) DELETE FROM longshore.conversion c USING forgotten WHERE c.id = forgotten.conversion_id AND NOT EXISTS (SELECT FROM longshore.conversion_record WHERE conversion_id = c.id AND id <> ?)", "calls": 1, "seconds": 0.001915575, "wallSeconds": 0.0019155750000000027, "longestSeconds": 0.001915575}, {"sql": "TRUNCATE public.item", "calls": 1, "seconds": 0.001602846, "wallSeconds": 0.001602846000000005, "longestSeconds": 0.001602846}, {"sql": "WITH lost AS ( UPDATE longshore.run SET lost = CASE WHEN storage = $2 THEN $3 ELSE $4 END WHERE target = $1 AND NOT trial AND lost <> $4 AND (storage <> $2 OR loaded AND lost = ?) AND NOT EXISTS (SELECT FROM public.item) RETURNING step_id) DELETE FROM longshore.applied WHERE step_id IN (SELECT step_id FROM lost)", "calls": 1, "seconds": 0.001493441, "wallSeconds": 0.001493441000000012, "longestSeconds": 0.001493441}, {"sql": "INSERT INTO longshore.run AS r (step_id, trial, token, revision, part, fingerprint, content, target, storage) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING r.part, r.fingerprint, r.content, r.target, r.storage, r.id, r.trial, r.token, r.revision, r.state, r.loaded, r.lost, r.first_xid::text, r.started, r.finished, r.outcome, r.report", "calls": 1, "seconds": 0.00079963, "wallSeconds": 0.0007996299999999956, "longestSeconds": 0.00079963}], "slotSeconds": 0.002}}');
INSERT INTO longshore.run OVERRIDING SYSTEM VALUE VALUES (7, 2, '', false, 'AWHAPHGQ7KJY5ZS6SWWHKNQ2MP', 'cutover', '12825936018115db1910008ba4671aa5', '68ad2da6379e2aaec3d111c835b719c05566e3d6010a35f5e95593a492059ee7', 'public.item', '16410/16740', '', true, 'Succeeded', '797', '2027-01-02 13:41:16.011744+00', '2027-01-02 13:41:16.05434+00', '{"rows": {"held": 0, "read": 2, "deleted": 0, "removed": 0, "skipped": 0, "updated": 0, "inserted": 2, "rejected": 0, "unchanged": 0}, "reason": "Applied", "message": "2 inserted", "statistics": [{"time": "2027-01-02T13:41:16Z", "table": "public.item", "duration": "26ms"}]}', '{"files": [{"name": "items.csv", "size": 26, "fields": ["id", "price"], "layout": {"quote": "\"", "format": "CSV", "encoding": "utf-8", "delimiter": ",", "headerLine": 1}, "sha256": "e1f4ec6e29b79e840c156b84986eb3c46e560c812183e5a457ee33d03d2dd50c"}], "stages": [{"stage": "Starting", "seconds": 0.046288068}, {"rows": 2, "stage": "Checking", "seconds": 0.002715916}, {"stage": "Comparing", "seconds": 0.00003978}, {"rows": 2, "stage": "Writing", "seconds": 0.010779137}, {"stage": "GatheringStats", "seconds": 0.029429678}], "profile": {"serverBusy": [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 80, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 94, 97, 97, 100, 100, 96, 97, 65, 50, 98, 99, 74, 87, 99, 100, 100, 100, 100, 100, 100, 100, 80, 100, 100, 100, 92, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 96, 100, 99, 98, 100, 100, 100, 93, 97, 66, 0], "statements": [{"sql": "SELECT c.oid, (SELECT format(?, named.relnamespace::regnamespace, named.relname) FROM pg_class named WHERE named.oid = c.oid), c.relkind::text, c.relkind = ? OR c.relispartition, EXISTS (SELECT FROM p ... d = ? JOIN pg_inherits i ON i.inhparent = tree.oid AND NOT i.inhdetachpending ) SELECT oid FROM tree)) AND leaf.relkind IN (?, ?)) leaves WHERE c.oid = to_regclass($1) AND c.relkind IN (?, ?, ?, ?, ?)", "calls": 2, "seconds": 0.040247441, "wallSeconds": 0.040247441, "longestSeconds": 0.024366879}, {"sql": "commit", "calls": 7, "seconds": 0.016653865, "wallSeconds": 0.01665386500000001, "longestSeconds": 0.007684543}, {"sql": "BEGIN", "calls": 4, "seconds": 0.004957782, "wallSeconds": 0.004957781999999994, "longestSeconds": 0.004033544}, {"sql": "WITH noted AS (INSERT INTO longshore.checkpoint (run_id, settled, counts, warned) VALUES ($1, $2, $3, $5)) UPDATE longshore.run SET loaded = true WHERE id = $1 AND $4 AND NOT loaded", "calls": 1, "seconds": 0.00160584, "wallSeconds": 0.0016058399999999973, "longestSeconds": 0.00160584}, {"sql": "SELECT bool_or(relkind = ?), bool_and(CASE WHEN $2 THEN has_table_privilege(oid, ?) ELSE pg_has_role(relowner, ?) END) OR (SELECT pg_has_role(datdba, ?) FROM pg_database WHERE datname = current_databa ... ION ALL SELECT i.inhrelid FROM tree JOIN pg_class parent ON parent.oid = tree.oid AND parent.relkind = ? JOIN pg_inherits i ON i.inhparent = tree.oid AND NOT i.inhdetachpending ) SELECT oid FROM tree)", "calls": 1, "seconds": 0.001422044, "wallSeconds": 0.0014220439999999973, "longestSeconds": 0.001422044}, {"sql": "BEGIN", "calls": 4, "seconds": 0.001312139, "wallSeconds": 0.0013121390000000038, "longestSeconds": 0.000516525}, {"sql": "DELETE FROM longshore.checkpoint WHERE run_id IN ( SELECT id FROM longshore.run WHERE (step_id, part, trial) = (SELECT step_id, part, trial FROM longshore.run WHERE id = $1))", "calls": 1, "seconds": 0.000942685, "wallSeconds": 0.0009426849999999987, "longestSeconds": 0.000942685}, {"sql": "COPY public.item (\"id\", \"price\") FROM STDIN (FORMAT binary)", "calls": 1, "seconds": 0.000711999, "wallSeconds": 0.0007119989999999979, "longestSeconds": 0.000711999}], "rowsWritten": [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0], "slotSeconds": 0.001, "threadsBusy": [[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 88, 100, 100, 100, 100, 100, 100, 100, 100, 100, 76, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]]}, "strategy": {"key": ["id"], "threads": 4, "writers": 4, "chunkSize": 10000, "operation": "Insert", "writeMode": "Chunked", "lookupCacheRows": 500000}, "sourceRows": 2}');
INSERT INTO longshore.run OVERRIDING SYSTEM VALUE VALUES (8, 3, '', false, 'AWHAPHGQ7KJY5ZS6SWWHKNQ2MP', 'cutover', '0bfa7e7c5619b5c78d7a18a8e9fde5d6', '', '', '', '', false, 'Succeeded', '805', '2027-01-02 13:41:16.103218+00', '2027-01-02 13:41:16.104491+00', '{"reason": "Checked", "message": "found 828.80, expected 828.80"}', '{"check": {"found": "828.80", "expected": "828.80"}, "stages": [{"stage": "Starting", "seconds": 0.011013559}, {"stage": "Checking", "seconds": 0.019299835}], "profile": {"serverBusy": [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 79, 100, 100, 100, 85, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 93, 100, 80, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 92, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 64, 100, 100, 100, 100, 100, 98, 73, 100, 100, 100, 100, 24], "statements": [{"sql": "SELECT CASE WHEN objsubid = ? AND mode = ? THEN pg_advisory_xact_lock_shared(key) WHEN objsubid = ? THEN pg_advisory_xact_lock(key) WHEN mode = ? THEN pg_advisory_xact_lock_shared(classid::int, objid: ... classid::int, objid::int) END FROM pg_catalog.pg_locks, LATERAL (SELECT classid::bigint << ? | objid::bigint) whole (key) WHERE locktype = ? AND pid = pg_backend_pid(); SELECT pg_advisory_unlock_all()", "calls": 1, "seconds": 0.007646796, "wallSeconds": 0.007646796000000001, "longestSeconds": 0.007646796}, {"sql": "SELECT $1::text::numeric = $2::text::numeric OR abs($1::text::numeric - $2::text::numeric) <= ?::numeric AND abs($2::text::numeric) < ?", "calls": 1, "seconds": 0.004296438, "wallSeconds": 0.004296437999999998, "longestSeconds": 0.004296438}, {"sql": "rollback", "calls": 1, "seconds": 0.002712826, "wallSeconds": 0.0027128260000000015, "longestSeconds": 0.002712826}, {"sql": "BEGIN", "calls": 1, "seconds": 0.001621229, "wallSeconds": 0.0016212290000000018, "longestSeconds": 0.001621229}, {"sql": "INSERT INTO longshore.run AS r (step_id, trial, token, revision, part, fingerprint, content, target, storage) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING r.part, r.fingerprint, r.content, r.target, r.storage, r.id, r.trial, r.token, r.revision, r.state, r.loaded, r.lost, r.first_xid::text, r.started, r.finished, r.outcome, r.report", "calls": 1, "seconds": 0.001242344, "wallSeconds": 0.0012423439999999994, "longestSeconds": 0.001242344}, {"sql": "WITH longshore_totals AS MATERIALIZED ( SELECT (SELECT sum(price) FROM item ) AS found, (NULL::text ) AS expected) SELECT found::text, format_type(f.oid, -?), f.typcategory = ?, expected::text, format_type(e.oid, -?), e.typcategory = ? FROM longshore_totals, pg_catalog.pg_type f, pg_catalog.pg_type e WHERE f.oid = pg_typeof(found) AND e.oid = pg_typeof(expected)", "calls": 1, "seconds": 0.000854092, "wallSeconds": 0.0008540920000000007, "longestSeconds": 0.000854092}, {"sql": "RELEASE longshore", "calls": 1, "seconds": 0.00039303, "wallSeconds": 0.0003930299999999991, "longestSeconds": 0.00039303}, {"sql": "BEGIN", "calls": 1, "seconds": 0.000141192, "wallSeconds": 0.00014119200000000005, "longestSeconds": 0.000141192}], "slotSeconds": 0.00025}}');
INSERT INTO longshore.run OVERRIDING SYSTEM VALUE VALUES (9, 4, '', false, 'AWHAPHGQ7KJY5ZS6SWWHKNQ2MP', 'cutover', '85d9f4e1f9e9e5e7e178e8a906a6e621', '', '', '', '', false, 'Succeeded', '809', '2027-01-02 13:41:16.166162+00', '2027-01-02 13:41:16.166893+00', '{"reason": "Applied", "message": "ran the SQL"}', '{"stages": [{"stage": "Starting", "seconds": 0.018814626}, {"stage": "Writing", "seconds": 0.034859996}], "profile": {"serverBusy": [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 37, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 98, 100, 100, 100, 100, 100, 100, 100, 100, 89, 93, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 97, 100, 100, 100, 100, 100, 100, 88, 100, 100, 96, 100, 100, 87, 100, 100, 100, 96, 97, 34], "statements": [{"sql": "WITH code (text) AS ( SELECT $1::text UNION ALL SELECT prosrc FROM pg_catalog.pg_proc UNION ALL SELECT pg_get_function_sqlbody(oid) FROM pg_catalog.pg_proc WHERE prosqlbody::text LIKE ? || ?::regproc: ... true)), ?) FROM custom WHERE ? = ANY (pg_settings_get_flags(name)) IS NOT FALSE), ?, (SELECT coalesce(jsonb_agg(oid::text), ?) FROM pg_catalog.pg_class WHERE relnamespace = pg_my_temp_schema()))::text", "calls": 1, "seconds": 0.025096193, "wallSeconds": 0.025096193, "longestSeconds": 0.025096193}, {"sql": "SELECT $1 ~* ? OR EXISTS ( SELECT FROM pg_catalog.pg_proc WHERE prosrc ~* ? OR prosqlbody::text LIKE ANY (ARRAY( SELECT ? || oid || ? FROM pg_catalog.pg_proc WHERE proname = ?)))", "calls": 1, "seconds": 0.00534417, "wallSeconds": 0.005344169999999999, "longestSeconds": 0.00534417}, {"sql": "DO ?", "calls": 3, "seconds": 0.004773835, "wallSeconds": 0.004773835000000004, "longestSeconds": 0.002049466}, {"sql": "rollback", "calls": 1, "seconds": 0.004460785, "wallSeconds": 0.004460784999999998, "longestSeconds": 0.004460785}, {"sql": "SAVEPOINT longshore", "calls": 1, "seconds": 0.003481865, "wallSeconds": 0.0034818650000000007, "longestSeconds": 0.003481865}, {"sql": "INSERT INTO longshore.run AS r (step_id, trial, token, revision, part, fingerprint, content, target, storage) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING r.part, r.fingerprint, r.content, r.target, r.storage, r.id, r.trial, r.token, r.revision, r.state, r.loaded, r.lost, r.first_xid::text, r.started, r.finished, r.outcome, r.report", "calls": 1, "seconds": 0.000488373, "wallSeconds": 0.0004883730000000003, "longestSeconds": 0.000488373}, {"sql": "BEGIN", "calls": 2, "seconds": 0.000484287, "wallSeconds": 0.0004842869999999999, "longestSeconds": 0.000324147}, {"sql": "SELECT CASE WHEN objsubid = ? AND mode = ? THEN pg_advisory_xact_lock_shared(key) WHEN objsubid = ? THEN pg_advisory_xact_lock(key) WHEN mode = ? THEN pg_advisory_xact_lock_shared(classid::int, objid: ... classid::int, objid::int) END FROM pg_catalog.pg_locks, LATERAL (SELECT classid::bigint << ? | objid::bigint) whole (key) WHERE locktype = ? AND pid = pg_backend_pid(); SELECT pg_advisory_unlock_all()", "calls": 1, "seconds": 0.00035278, "wallSeconds": 0.000352779999999997, "longestSeconds": 0.00035278}], "slotSeconds": 0.0005}}');
INSERT INTO longshore.run OVERRIDING SYSTEM VALUE VALUES (10, 5, '', false, 'AWHAPHGQ7KJY5ZS6SWWHKNQ2MP', 'cutover', '5f0829a167f92b0671f46f89e7bde4c2', '', '', '', '', false, 'Succeeded', '815', '2027-01-02 13:41:16.192388+00', '2027-01-02 13:41:16.247715+00', '{"rows": {"held": 0, "read": 2, "deleted": 0, "removed": 0, "skipped": 0, "updated": 2, "inserted": 0, "rejected": 0, "unchanged": 0}, "reason": "Applied", "message": "converted 2 rows of 1 table from HRK to EUR"}', '{"stages": [{"stage": "Starting", "seconds": 0.019600575}, {"stage": "WaitingForLock", "seconds": 0.033412444}, {"rows": 2, "stage": "Checking", "seconds": 0.015222325}, {"rows": 2, "stage": "Writing", "seconds": 0.002049525}, {"stage": "GatheringStats", "seconds": 0.001266521}], "profile": {"serverBusy": [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 73, 99, 89, 100, 97, 89, 93, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 88, 100, 100, 100, 100, 100, 92, 95, 99, 89, 0, 0, 0, 0, 46, 95, 100, 100, 100, 100, 100, 100, 94, 98, 95, 53], "statements": [{"sql": "SELECT c.oid, (SELECT format(?, named.relnamespace::regnamespace, named.relname) FROM pg_class named WHERE named.oid = c.oid), c.relkind::text, c.relkind = ? OR c.relispartition, EXISTS (SELECT FROM p ... d = ? JOIN pg_inherits i ON i.inhparent = tree.oid AND NOT i.inhdetachpending ) SELECT oid FROM tree)) AND leaf.relkind IN (?, ?)) leaves WHERE c.oid = to_regclass($1) AND c.relkind IN (?, ?, ?, ?, ?)", "calls": 1, "seconds": 0.026021983, "wallSeconds": 0.026021983, "longestSeconds": 0.026021983}, {"sql": "SELECT ARRAY[count(*) FILTER (WHERE abs(new_1) >= ?::numeric), count(*) FILTER (WHERE new_1 = ? AND old_1 <> ?)]::bigint[], ARRAY[coalesce(sum(old_1), ?)::text], ARRAY[coalesce(sum(new_1), ?)::text] FROM longshore.amounts_2 r WHERE true", "calls": 1, "seconds": 0.006459394, "wallSeconds": 0.006459394, "longestSeconds": 0.006459394}, {"sql": "SELECT array_agg(CASE WHEN relkind = ? AND oid <> ALL ($1) THEN ? ELSE ? END || oid::regclass ORDER BY oid), array_agg(oid), current_setting(?)::interval, least(current_setting(?)::interval / ?, ?) FROM pg_class WHERE relkind IN (?, ?) AND (oid = ANY ($1) OR oid = ANY ($2::text[]::regclass[]) AND has_table_privilege(oid, ?))", "calls": 1, "seconds": 0.005138362, "wallSeconds": 0.0051383620000000005, "longestSeconds": 0.005138362}, {"sql": "SELECT current_setting($1), set_config($1, $2, true)", "calls": 4, "seconds": 0.0014460109999999999, "wallSeconds": 0.0014460110000000075, "longestSeconds": 0.001102755}, {"sql": "DO ?", "calls": 1, "seconds": 0.00121254, "wallSeconds": 0.001212539999999998, "longestSeconds": 0.00121254}, {"sql": "SELECT r.part, r.fingerprint, r.content, r.target, r.storage, r.id, r.trial, r.token, r.revision, r.state, r.loaded, r.lost, r.first_xid::text, r.started, r.finished, r.outcome, r.report FROM longshore.run r WHERE step_id = $1 AND part = $2 AND NOT trial ORDER BY id DESC LIMIT ?", "calls": 1, "seconds": 0.001104938, "wallSeconds": 0.0011049379999999998, "longestSeconds": 0.001104938}, {"sql": "INSERT INTO longshore.conversion_record (conversion_id, table_name, relation, layout) VALUES ($1, $2, $3::oid, $4) RETURNING id", "calls": 1, "seconds": 0.001087653, "wallSeconds": 0.001087653000000001, "longestSeconds": 0.001087653}, {"sql": "SELECT c.id, c.from_currency, c.to_currency, c.fingerprint, c.revision, c.state, s.namespace, s.kind, s.name, s.step, r.id, r.table_name, r.relation::oid, r.layout, coalesce((SELECT format(?, named.re ... ON oid = m.relation WHERE m.conversion_id = c.id) FROM longshore.conversion c JOIN longshore.step s ON s.id = c.step_id JOIN longshore.conversion_record r ON r.conversion_id = c.id ORDER BY c.id, r.id", "calls": 1, "seconds": 0.000811928, "wallSeconds": 0.0008119279999999965, "longestSeconds": 0.000811928}], "rowsWritten": [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0], "slotSeconds": 0.001}, "conversion": {"to": "EUR", "from": "HRK", "rate": "at 1 EUR = 7.53450 HRK", "totals": [{"rows": 2, "after": "110.00", "table": "public.item", "before": "828.80", "column": "price"}]}}');
INSERT INTO longshore.run OVERRIDING SYSTEM VALUE VALUES (11, 11, '', false, 'ONZZ662XW3756VAREWGLY6WVUL', '', '081ac392ffe42a63e97fd5a35322cb00', 'b42b1768dcfe300e885dff68bc9ba601e0117d6b685f7bdf52a9cbb6a265edd0', 'public.orders', '16399/16399', '', true, 'Succeeded', '823', '2027-01-02 13:41:16.608837+00', '2027-01-02 13:41:16.643073+00', '{"rows": {"held": 4, "read": 5, "deleted": 0, "removed": 0, "skipped": 0, "updated": 0, "inserted": 1, "rejected": 0, "unchanged": 0}, "reason": "Applied", "message": "1 inserted, 4 held", "statistics": [{"time": "2027-01-02T13:41:16Z", "table": "public.orders", "duration": "22ms"}]}', '{"files": [{"name": "orders.csv", "size": 77, "fields": ["id", "customer", "total"], "layout": {"quote": "\"", "format": "CSV", "encoding": "utf-8", "delimiter": ",", "headerLine": 1}, "sha256": "0737807c19adf5211c4d6b01f69e0ad0c1c3849454ed00369ddc58ac7711e606"}], "stages": [{"stage": "Starting", "seconds": 0.109819633}, {"rows": 5, "stage": "Checking", "seconds": 0.005619613}, {"stage": "Comparing", "seconds": 0.000035262}, {"rows": 1, "stage": "Writing", "seconds": 0.00335179}, {"stage": "GatheringStats", "seconds": 0.02595077}], "lookups": [{"hits": 5, "table": "public.customer", "column": "customer_id", "misses": 0}], "profile": {"serverBusy": [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 31, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 97, 98, 94, 71, 100, 100, 100, 100, 100, 100, 100, 100, 100, 91, 96, 83, 70, 89, 77, 93, 93, 100, 100, 100, 100, 100, 100, 98, 100, 100, 100, 95, 43, 0], "statements": [{"sql": "SELECT c.oid, (SELECT format(?, named.relnamespace::regnamespace, named.relname) FROM pg_class named WHERE named.oid = c.oid), c.relkind::text, c.relkind = ? OR c.relispartition, EXISTS (SELECT FROM p ... d = ? JOIN pg_inherits i ON i.inhparent = tree.oid AND NOT i.inhdetachpending ) SELECT oid FROM tree)) AND leaf.relkind IN (?, ?)) leaves WHERE c.oid = to_regclass($1) AND c.relkind IN (?, ?, ?, ?, ?)", "calls": 3, "seconds": 0.06569678, "wallSeconds": 0.06569678000000001, "longestSeconds": 0.032841643}, {"sql": "commit", "calls": 9, "seconds": 0.009174844, "wallSeconds": 0.009174843999999988, "longestSeconds": 0.006469083}, {"sql": "WITH tree AS (WITH RECURSIVE tree(oid) AS ( SELECT ($1)::oid UNION ALL SELECT i.inhrelid FROM tree JOIN pg_class parent ON parent.oid = tree.oid AND parent.relkind = ? JOIN pg_inherits i ON i.inhparen ... nternal), EXISTS (SELECT FROM pg_constraint WHERE conrelid IN (TABLE tree) AND CASE contype WHEN ? THEN conparentid = ? AND conrelid <> $1 WHEN ? THEN false ELSE condeferrable END), current_setting(?)", "calls": 1, "seconds": 0.001936156, "wallSeconds": 0.0019361559999999944, "longestSeconds": 0.001936156}, {"sql": "INSERT INTO longshore.run AS r (step_id, trial, token, revision, part, fingerprint, content, target, storage) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING r.part, r.fingerprint, r.content, r.target, r.storage, r.id, r.trial, r.token, r.revision, r.state, r.loaded, r.lost, r.first_xid::text, r.started, r.finished, r.outcome, r.report", "calls": 1, "seconds": 0.001782134, "wallSeconds": 0.0017821340000000047, "longestSeconds": 0.001782134}, {"sql": "BEGIN", "calls": 5, "seconds": 0.0016108020000000002, "wallSeconds": 0.0016108020000000084, "longestSeconds": 0.000518403}, {"sql": "BEGIN", "calls": 5, "seconds": 0.0014603110000000002, "wallSeconds": 0.001460310999999992, "longestSeconds": 0.000463826}, {"sql": "COPY public.orders (\"customer_id\", \"id\", \"total\") FROM STDIN (FORMAT binary)", "calls": 1, "seconds": 0.001306561, "wallSeconds": 0.0013065609999999978, "longestSeconds": 0.001306561}, {"sql": "WITH lost AS ( UPDATE longshore.run SET lost = CASE WHEN storage = $2 THEN $3 ELSE $4 END WHERE target = $1 AND NOT trial AND lost <> $4 AND (storage <> $2 OR loaded AND lost = ?) AND NOT EXISTS (SELECT FROM public.orders) RETURNING step_id) DELETE FROM longshore.applied WHERE step_id IN (SELECT step_id FROM lost)", "calls": 1, "seconds": 0.001230507, "wallSeconds": 0.0012305070000000057, "longestSeconds": 0.001230507}], "rowsWritten": [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0], "slotSeconds": 0.002, "threadsBusy": [[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 17, 100, 39, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]]}, "strategy": {"key": ["id"], "threads": 4, "writers": 4, "chunkSize": 10000, "operation": "Insert", "writeMode": "Chunked", "locksParents": true, "lookupCacheRows": 500000}, "sourceRows": 5}');
INSERT INTO longshore.run OVERRIDING SYSTEM VALUE VALUES (12, 12, '', false, 'CO32VVYWE3XFDDSIOXP3TZTXVB', '', 'ccc51b6eaf32bcd58a33315cb5b1a872', 'cffd1187fe55f7265ab79f880b1213a09e5f0d22d1fffa1ab646dfc4dbf1180f', 'public.event', '16384/16384', '', true, 'Running', '835', '2027-01-02 13:41:18.085443+00', NULL, '{}', '{}');
INSERT INTO longshore.step OVERRIDING SYSTEM VALUE VALUES (1, '', 'ConversionRun', 'euro', 'reset', 2, 'JDYN6WVJVHWF5XUWULP3Y6UGCR', '{AWHAPHGQ7KJY5ZS6SWWHKNQ2MP,SWDHMMUN4YCJRBPDQFRMFHM5SD}', '{}');
INSERT INTO longshore.step OVERRIDING SYSTEM VALUE VALUES (2, '', 'ConversionRun', 'euro', 'items', 2, 'ENHMWKUINETC6T7LLLVFEEXRLI', '{AWHAPHGQ7KJY5ZS6SWWHKNQ2MP,SWDHMMUN4YCJRBPDQFRMFHM5SD}', '{}');
INSERT INTO longshore.step OVERRIDING SYSTEM VALUE VALUES (3, '', 'ConversionRun', 'euro', 'total', 2, '7LUPAPGZOXTUELYUML7NZXARHZ', '{AWHAPHGQ7KJY5ZS6SWWHKNQ2MP,SWDHMMUN4YCJRBPDQFRMFHM5SD}', '{}');
INSERT INTO longshore.step OVERRIDING SYSTEM VALUE VALUES (4, '', 'ConversionRun', 'euro', 'note', 2, 'JUMOEZDKX7YBYVQ72KBNCMVHUV', '{AWHAPHGQ7KJY5ZS6SWWHKNQ2MP,SWDHMMUN4YCJRBPDQFRMFHM5SD}', '{}');
INSERT INTO longshore.step OVERRIDING SYSTEM VALUE VALUES (5, '', 'ConversionRun', 'euro', 'kuna', 2, 'TB3BOYI4QVSK7U7OLS4MAYJ4V6', '{AWHAPHGQ7KJY5ZS6SWWHKNQ2MP,SWDHMMUN4YCJRBPDQFRMFHM5SD}', '{}');
INSERT INTO longshore.step OVERRIDING SYSTEM VALUE VALUES (11, '', 'ImportBatch', 'orders', '', 0, 'UPK2H7GQ5JOUOYQEIA4IKTEBP7', '{ONZZ662XW3756VAREWGLY6WVUL}', '{}');
INSERT INTO longshore.step OVERRIDING SYSTEM VALUE VALUES (12, '', 'ImportBatch', 'events', '', 0, 'JBB5BXTCCIBKHXYWZTYTQ5FGFV', '{}', '{}');
INSERT INTO public.customer VALUES (1, 'Jones');
INSERT INTO public.customer VALUES (2, 'Smith');
INSERT INTO public.customer VALUES (3, 'Smith');
INSERT INTO public.event VALUES (0, 'old');
INSERT INTO public.event VALUES (1, 'a');
INSERT INTO public.event VALUES (2, 'b');
INSERT INTO public.event VALUES (3, 'c');
INSERT INTO public.event VALUES (4, 'd');
INSERT INTO public.item VALUES (1, 100.00);
INSERT INTO public.item VALUES (2, 10.00);
INSERT INTO public.log VALUES ('loaded');
INSERT INTO public.log VALUES ('loaded');
INSERT INTO public.orders VALUES (1, 1, 10);
SELECT pg_catalog.setval('longshore.applied_id_seq', 1, false);
SELECT pg_catalog.setval('longshore.conversion_id_seq', 2, true);
SELECT pg_catalog.setval('longshore.conversion_record_id_seq', 2, true);
SELECT pg_catalog.setval('longshore.run_id_seq', 12, true);
SELECT pg_catalog.setval('longshore.step_id_seq', 12, true);
ALTER TABLE ONLY longshore.applied
    ADD CONSTRAINT applied_pkey PRIMARY KEY (step_id, id);
ALTER TABLE ONLY longshore.conversion_moved
    ADD CONSTRAINT conversion_moved_pkey PRIMARY KEY (conversion_id, relation);
ALTER TABLE ONLY longshore.conversion
    ADD CONSTRAINT conversion_pkey PRIMARY KEY (id);
ALTER TABLE ONLY longshore.conversion_record
    ADD CONSTRAINT conversion_record_pkey PRIMARY KEY (id);
ALTER TABLE ONLY longshore.conversion_task
    ADD CONSTRAINT conversion_task_pkey PRIMARY KEY (record_id, first);
ALTER TABLE ONLY longshore.decision
    ADD CONSTRAINT decision_pkey PRIMARY KEY (step_id, digest);
ALTER TABLE ONLY longshore.format
    ADD CONSTRAINT format_pkey PRIMARY KEY (version);
ALTER TABLE ONLY longshore.lease
    ADD CONSTRAINT lease_pkey PRIMARY KEY (holder, name);
ALTER TABLE ONLY longshore.reject
    ADD CONSTRAINT reject_pkey PRIMARY KEY (run_id, "position");
ALTER TABLE ONLY longshore.resource
    ADD CONSTRAINT resource_pkey PRIMARY KEY (name, namespace, kind);
ALTER TABLE ONLY longshore.run
    ADD CONSTRAINT run_pkey PRIMARY KEY (id);
ALTER TABLE ONLY longshore.seal
    ADD CONSTRAINT seal_pkey PRIMARY KEY (target);
ALTER TABLE ONLY longshore.share
    ADD CONSTRAINT share_pkey PRIMARY KEY (step_id, number);
ALTER TABLE ONLY longshore.step
    ADD CONSTRAINT step_name_namespace_kind_step_key UNIQUE (name, namespace, kind, step);
ALTER TABLE ONLY longshore.step
    ADD CONSTRAINT step_pkey PRIMARY KEY (id);
ALTER TABLE ONLY longshore.tick
    ADD CONSTRAINT tick_pkey PRIMARY KEY (name, namespace, kind);
ALTER TABLE ONLY longshore.trial
    ADD CONSTRAINT trial_pkey PRIMARY KEY (fingerprint);
ALTER TABLE ONLY public.customer
    ADD CONSTRAINT customer_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.item
    ADD CONSTRAINT item_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
CREATE INDEX checkpoint_run_id_idx ON longshore.checkpoint USING btree (run_id);
CREATE INDEX rounding_journal_run_id_idx ON longshore.rounding_journal USING btree (run_id);
CREATE INDEX run_step_id_part_id_idx ON longshore.run USING btree (step_id, part, id);
CREATE INDEX run_target_idx ON longshore.run USING btree (target);
ALTER TABLE ONLY longshore.applied
    ADD CONSTRAINT applied_step_id_fkey FOREIGN KEY (step_id) REFERENCES longshore.step(id) ON DELETE CASCADE;
ALTER TABLE ONLY longshore.checkpoint
    ADD CONSTRAINT checkpoint_run_id_fkey FOREIGN KEY (run_id) REFERENCES longshore.run(id) ON DELETE CASCADE;
ALTER TABLE ONLY longshore.conversion_moved
    ADD CONSTRAINT conversion_moved_conversion_id_fkey FOREIGN KEY (conversion_id) REFERENCES longshore.conversion(id) ON DELETE CASCADE;
ALTER TABLE ONLY longshore.conversion_record
    ADD CONSTRAINT conversion_record_conversion_id_fkey FOREIGN KEY (conversion_id) REFERENCES longshore.conversion(id);
ALTER TABLE ONLY longshore.conversion
    ADD CONSTRAINT conversion_step_id_fkey FOREIGN KEY (step_id) REFERENCES longshore.step(id);
ALTER TABLE ONLY longshore.conversion_task
    ADD CONSTRAINT conversion_task_record_id_fkey FOREIGN KEY (record_id) REFERENCES longshore.conversion_record(id) ON DELETE CASCADE;
ALTER TABLE ONLY longshore.decision
    ADD CONSTRAINT decision_step_id_fkey FOREIGN KEY (step_id) REFERENCES longshore.step(id) ON DELETE CASCADE;
ALTER TABLE ONLY longshore.lease
    ADD CONSTRAINT lease_step_id_fkey FOREIGN KEY (step_id) REFERENCES longshore.step(id) ON DELETE CASCADE;
ALTER TABLE ONLY longshore.rounding_journal
    ADD CONSTRAINT rounding_journal_run_id_fkey FOREIGN KEY (run_id) REFERENCES longshore.run(id) ON DELETE CASCADE;
ALTER TABLE ONLY longshore.run
    ADD CONSTRAINT run_step_id_fkey FOREIGN KEY (step_id) REFERENCES longshore.step(id) ON DELETE CASCADE;
ALTER TABLE ONLY longshore.share
    ADD CONSTRAINT share_step_id_fkey FOREIGN KEY (step_id) REFERENCES longshore.step(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_customer_id_fkey FOREIGN KEY (customer_id) REFERENCES public.customer(id);
-- A restore gives tables new files and rows new transactions. An upgrade in place does not, so this puts that right.
UPDATE longshore.run SET first_xid = pg_current_xact_id();
UPDATE longshore.run SET storage = target::regclass::oid || '/' || pg_relation_filenode(target::regclass) WHERE target <> '' AND lost = '';
