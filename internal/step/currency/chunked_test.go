package currency

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres"
)

func generalLedger(lines int) string {
	return fmt.Sprintf(`
		CREATE TABLE header (id int PRIMARY KEY, total numeric(14,2) NOT NULL);
		CREATE TABLE line (document int REFERENCES header, number int, account text NOT NULL, amount numeric(14,2) NOT NULL,
		                   PRIMARY KEY (document, number)) PARTITION BY HASH (document);
		CREATE TABLE line_a PARTITION OF line FOR VALUES WITH (MODULUS 2, REMAINDER 0);
		CREATE TABLE line_b PARTITION OF line FOR VALUES WITH (MODULUS 2, REMAINDER 1);
		CREATE INDEX ON line (account);
		CREATE INDEX ON header (total);
		INSERT INTO header SELECT n, 1000 + n * 1.37 FROM generate_series(1, %d) n;
		INSERT INTO line SELECT id, n, 'a' || n, CASE n WHEN 3 THEN -2 * total ELSE total END FROM header, generate_series(1, 3) n;`, lines/3)
}

func toEuro(tuning string) string {
	return `{from: HRK, to: EUR, tables: [{table: header, amounts: [{column: total}]}, {table: line, amounts: [{column: amount}],
		balance: {column: amount, groupBy: [document], adjust: NewLine, set: {account: rounding}}}], ` + tuning + `}`
}

const inChunks = "writeMode: Chunked, threads: 3, chunkSize: 60"

// halfConverted stops a Chunked conversion part of the way, with a constraint that one late row breaks.
func halfConverted(t *testing.T) (b *books, before, schema string) {
	b = newBooks(t, generalLedger(300))
	before, schema = b.contents(), b.SchemaDump()
	b.Exec("ALTER TABLE line ADD CONSTRAINT obstacle CHECK (document <> 90 OR abs(amount) > 1000)")
	_, err := b.try(b.DB, call{spec: toEuro("writeMode: Chunked, threads: 1, chunkSize: 60")})
	if err == nil || !strings.Contains(err.Error(), "half converted and closed to other writers") {
		t.Fatalf("got %v", err)
	}
	b.Exec("ALTER TABLE line DROP CONSTRAINT obstacle")
	b.expect("SELECT bool_or(amount > 1000), bool_or(amount BETWEEN 100 AND 200) FROM line", "t|t")
	return b, before, schema
}

func TestTheFence(t *testing.T) {
	b, before, schema := halfConverted(t)
	for _, write := range []string{
		"INSERT INTO header VALUES (0, 1)", "UPDATE line SET account = 'x'", "DELETE FROM line_a", "UPDATE line_b SET amount = 0 WHERE false",
		"TRUNCATE line", "TRUNCATE line_b", "RESET ROLE; SET LOCAL session_replication_role = replica; DELETE FROM line_a",
	} {
		_, err := b.Try(write)
		if err == nil || !strings.Contains(err.Error(), "closed to writes: its amounts are half converted from HRK to EUR by ConversionRun euro step convert") {
			t.Errorf("%s: got %v", write, err)
		}
	}
	b.refuse(call{name: "other", spec: halving("{table: header, amounts: [{column: total}]}")}, fault.Refused, "public.header is half converted from HRK to EUR")
	b.refuse(call{spec: strings.Replace(toEuro(""), "rounding", "other", 1)}, fault.Refused, "is half converted")
	b.undo("")
	equal(t, "after undo", b.contents(), before)
	equal(t, "schema", b.SchemaDump(), schema)
	b.expect("SELECT count(*) FROM longshore.conversion", "0")
}

func TestResume(t *testing.T) {
	clean := newBooks(t, generalLedger(300))
	want := clean.convert(toEuro(""))
	for _, c := range []call{{spec: toEuro("writeMode: Chunked, threads: 5, chunkSize: 7")}, {spec: toEuro(""), name: "renamed", revision: "2"}} {
		b, _, schema := halfConverted(t)
		equal(t, "message", b.succeed(c).Message, want.Message)
		equal(t, "tables", b.contents(), clean.contents())
		equal(t, "report", fmt.Sprint(b.report), fmt.Sprint(clean.report))
		equal(t, "schema", b.SchemaDump(), schema)
	}
}

// Twins, under one name or two, have their connections killed at random moments until one gets through.
func TestKilledAndRunTwiceAtOnce(t *testing.T) {
	b := newBooks(t, generalLedger(900))
	before, schema := b.contents(), b.SchemaDump()
	began := time.Now()
	b.convert(toEuro(inChunks))
	patience, want := time.Since(began), b.contents()
	random := rand.New(rand.NewPCG(6, 6))
	interrupted := 0
	for round := range 6 {
		b.undo("")
		equal(t, "after undo", b.contents(), before)
		spec := toEuro([]string{inChunks, inChunks, ""}[round%3])
		for attempt, done := 1, false; !done; attempt++ {
			db, err := postgres.Open(context.Background(), postgres.Config{URL: b.URLAs(b.Role) + "&application_name=victim"})
			equal(t, "connecting", err, nil)
			ctx, stop := context.WithCancel(context.Background())
			var twins sync.WaitGroup
			var failures [2]error
			for i, name := range []string{"", []string{"", "twin"}[round%2]} {
				twins.Go(func() { _, failures[i] = call{spec: spec, name: name}.run(ctx, db, nil) })
			}
			time.Sleep(time.Duration(random.Int64N(int64(patience) * int64(attempt) / 4))) // The moment of the kill.
			b.Admin("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'victim' AND datname = current_database()")
			stop()
			twins.Wait()
			db.Close()
			if done = failures[0] == nil || failures[1] == nil; !done {
				interrupted++
			}
			if attempt > 100 {
				t.Fatalf("no attempt gets through: %v", failures)
			}
		}
		equal(t, "tables", b.contents(), want)
		equal(t, "schema", b.SchemaDump(), schema)
		equal(t, "once more", b.convert(spec).Reason, v1alpha1.ReasonAlreadyApplied)
	}
	equal(t, "some attempts were interrupted", interrupted > 0, true)
}

func TestTwinsBothSucceed(t *testing.T) {
	clean := newBooks(t, generalLedger(900))
	clean.convert(toEuro(""))
	for _, tuning := range []string{"", inChunks} {
		b := newBooks(t, generalLedger(900))
		var twins sync.WaitGroup
		var outcomes [2]v1alpha1.Outcome
		for i, name := range []string{"one", "two"} {
			twins.Go(func() {
				var err error
				if outcomes[i], err = (call{spec: toEuro(tuning), name: name}).run(context.Background(), b.DB, nil); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			})
		}
		twins.Wait()
		equal(t, "reasons", min(outcomes[0].Reason, outcomes[1].Reason)+" "+max(outcomes[0].Reason, outcomes[1].Reason), "AlreadyApplied Applied")
		equal(t, "tables", b.contents(), clean.contents())
	}
}

func TestPartitionsThatComeInMidConversion(t *testing.T) {
	b := newBooks(t, `
		CREATE TABLE t (id int, currency text, amount numeric, PRIMARY KEY (id, currency)) PARTITION BY LIST (currency);
		CREATE TABLE kuna PARTITION OF t FOR VALUES IN ('HRK') PARTITION BY RANGE (id);
		CREATE TABLE early PARTITION OF kuna FOR VALUES FROM (0) TO (10);
		CREATE TABLE late (LIKE t);
		INSERT INTO t VALUES (1, 'HRK', 75.345); INSERT INTO late VALUES (11, 'HRK', 753.45)`)
	c := call{spec: "{from: HRK, to: EUR, writeMode: Chunked, tables: [{table: t, currencyColumn: currency, amounts: [{column: amount}]}]}"}
	b.refuse(c, "DataError", "half converted") // No partition takes euros.
	b.Exec("CREATE TABLE euro PARTITION OF t FOR VALUES IN ('EUR'); ALTER TABLE kuna ATTACH PARTITION late FOR VALUES FROM (10) TO (20)")
	for _, write := range []string{
		"INSERT INTO euro VALUES (2, 'EUR', 1)", "UPDATE late SET amount = 0", "RESET ROLE; SET LOCAL session_replication_role = replica; DELETE FROM late",
	} {
		if _, err := b.Try(write); err == nil || !strings.Contains(err.Error(), "closed to writes") {
			t.Errorf("%s: got %v", write, err)
		}
	}
	equal(t, "triggers that an import could disable", len(b.Describe("t").Triggers), 0)
	if _, err := b.try(b.DB, c); err == nil || !strings.Contains(err.Error(), "public.late became a partition of public.t") {
		t.Fatalf("with rows that were attached since: %v", err)
	}
	b.Exec("ALTER TABLE kuna DETACH PARTITION late")
	b.succeed(c)
	b.expect("TABLE t", "1|EUR|10.00")
	b.expect("SELECT count(*) FROM pg_trigger WHERE NOT tgisinternal", "0")
}

func TestKeysOfPostgreSQL18(t *testing.T) {
	b := newBooks(t, "")
	if b.DB.Version < 180000 {
		t.Skip("these constraints came with PostgreSQL 18")
	}
	b.Exec(`
		CREATE TABLE price (item int4range, valid daterange, amount numeric, PRIMARY KEY (item, valid WITHOUT OVERLAPS));
		INSERT INTO price VALUES ('[1,2)', '[2022-01-01,2023-01-01)', 75.345), ('[1,2)', '[2023-01-01,)', 753.45);
		CREATE TABLE fee (code text UNIQUE, amount numeric);
		INSERT INTO fee VALUES (NULL, 75.345);
		ALTER TABLE fee ADD NOT NULL code NOT VALID`)
	b.convert("{from: HRK, to: EUR, tables: [{table: price, amounts: [{column: amount}]}]}")
	b.expect("SELECT amount FROM price ORDER BY valid", "10.00 100.00")
	b.refuse(call{name: "fees", spec: "{from: HRK, to: EUR, tables: [{table: fee, amounts: [{column: amount}]}]}"}, fault.InvalidSpec, "a unique key of NOT NULL columns")
}
