#!/bin/sh
# Writes schema.sql: a database in which the last Longshore of ledger format 1 has worked. It needs an empty database:
#
#     go run ./hack/with-postgres internal/cli/testdata/format1/make.sh PATH-OF-THAT-LONGSHORE
set -eu
longshore=$1
cd "$(dirname "$0")"
exits() { want=$1; shift; got=0; "$@" || got=$?; [ "$got" = "$want" ]; }
sql() { psql -XAtq -v ON_ERROR_STOP=1 -c "$1"; }

sql "
CREATE TABLE event (n int, what text);
INSERT INTO event VALUES (0, 'old');
CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); RETURN NEW; END';
CREATE TRIGGER pause BEFORE INSERT ON event FOR EACH ROW WHEN (NEW.n = 5) EXECUTE FUNCTION pause();
CREATE TABLE customer (id int PRIMARY KEY, name text);
INSERT INTO customer VALUES (1, 'Jones'), (2, 'Smith'), (3, 'Smith');
CREATE TABLE orders (id int PRIMARY KEY, customer_id int REFERENCES customer, total int);
CREATE TABLE item (id int PRIMARY KEY, price numeric(10, 2));
CREATE TABLE log (what text)"

# A finished run: a truncate, an import, a check, SQL and a conversion, behind a revision that it replaced.
sed 's/cutover/mock/' euro.yaml | "$longshore" run -f -
"$longshore" run -f euro.yaml

# Held rows: one released with a choice, one released, one discarded and one undecided.
exits 4 "$longshore" run -f orders.yaml
held() { "$longshore" held list orders | awk -v line="orders.csv:$1" '$2 == line { print $1 }'; }
"$longshore" held release orders "$(held 3)" --choose 3 --by ana
"$longshore" held release orders "$(held 4)" --by ana
"$longshore" held discard orders "$(held 5)" --by ana

# A load with no key, killed in its third chunk.
"$longshore" run -f events.yaml &
until [ "$(sql "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")" = 1 ]; do sleep 0.1; done
kill -9 $!
sql "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'; DROP FUNCTION pause CASCADE"

pg_dump --no-owner --no-privileges --inserts | grep -v -e '^--' -e '^SET ' -e '^\\' -e set_config.\'search_path -e '^$' > schema.sql
cat >> schema.sql <<'SQL'
-- A restore gives tables new files and rows new transactions. An upgrade in place does not, so this puts that right.
UPDATE longshore.run SET first_xid = pg_current_xact_id();
UPDATE longshore.run SET storage = target::regclass::oid || '/' || pg_relation_filenode(target::regclass) WHERE target <> '' AND lost = '';
SQL
