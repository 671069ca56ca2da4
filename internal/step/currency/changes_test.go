package currency

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"sigs.k8s.io/yaml"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres"
)

const sales = `
	CREATE TABLE sale (year int, id int, amount numeric(12,2), PRIMARY KEY (year, id)) PARTITION BY LIST (year);
	CREATE TABLE sale_21 PARTITION OF sale FOR VALUES IN (2021);
	CREATE TABLE sale_22 PARTITION OF sale FOR VALUES IN (2022);
	INSERT INTO sale VALUES (2021, 1, 753.45), (2021, 2, 75.35), (2022, 1, 1506.90)`

func kuna(table string, tuning ...string) string {
	return fmt.Sprintf("{from: HRK, to: EUR, tables: [{table: %s, amounts: [{column: amount}]}], %s}", table, strings.Join(tuning, ", "))
}

func TestADetachedPartitionIsStillConverted(t *testing.T) {
	for name, meanwhile := range map[string]func(*books){
		"nothing else":             func(*books) {},
		"its table is dropped":     func(b *books) { b.Exec("DROP TABLE sale") },
		"the conversion is undone": func(b *books) { equal(t, "rows gone", b.undo("")[0].Gone, 2) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBooks(t, sales)
			b.convert(kuna("sale"))
			b.Exec("ALTER TABLE sale DETACH PARTITION sale_21; ALTER TABLE sale_21 RENAME TO archive")
			meanwhile(b)
			b.refuse(call{name: "archive", spec: strings.Replace(kuna("archive"), "EUR", "DEM", 1)}, reasonInDoubt, "from HRK to EUR")
			equal(t, "reason", b.succeed(call{name: "archive", spec: kuna("archive")}).Reason, v1alpha1.ReasonAlreadyApplied)
			b.expect("SELECT amount FROM archive ORDER BY id", "100.00 10.00")
		})
	}
}

func TestATableThatOnlyLooksLikeAPartitionIsConverted(t *testing.T) {
	const restore = `ALTER TABLE sale RENAME TO lost; CREATE TABLE sale (LIKE lost) PARTITION BY LIST (year);
		CREATE TABLE all_sales PARTITION OF sale DEFAULT; INSERT INTO sale TABLE lost; DROP TABLE lost`
	for _, meanwhile := range []string{"", restore} {
		b := newBooks(t, sales+"; CREATE TABLE refund (LIKE sale INCLUDING ALL); INSERT INTO refund VALUES (2021, 1, 100.00)")
		b.convert(kuna("sale"))
		b.Exec(meanwhile)
		b.succeed(call{name: "refunds", spec: kuna("refund")})
		b.expect("SELECT amount FROM refund", "13.27")
	}
}

func TestAnAttachedPartitionIsStillConverted(t *testing.T) {
	b := newBooks(t, sales+`; CREATE TABLE sale_20 (year int NOT NULL, id int PRIMARY KEY, amount numeric(12,2));
		INSERT INTO sale_20 VALUES (2020, 1, 753.45)`)
	b.succeed(call{name: "first", spec: kuna("sale_20")})
	b.Exec("ALTER TABLE sale_20 DROP CONSTRAINT sale_20_pkey; ALTER TABLE sale ATTACH PARTITION sale_20 FOR VALUES IN (2020)")
	equal(t, "rows", *b.convert(kuna("sale")).Rows, v1alpha1.Rows{Read: 4, Updated: 3, Unchanged: 1})
	b.expect("SELECT amount FROM sale ORDER BY year, id", "100.00 100.00 10.00 200.00")
}

func TestAUniqueAmountTakesAValueThatAnotherRowGivesUp(t *testing.T) {
	const atAThousand = `{from: USD, to: GBP, rate: {value: "1000"}, tables: [{table: tier, amounts: [{column: amount}]}], %s}`
	for _, unique := range []string{"UNIQUE (amount)", "EXCLUDE USING gist (numrange(amount, amount, '[]') WITH &&)"} {
		for _, tuning := range []string{"", "writeMode: Chunked, chunkSize: 1"} {
			b := newBooks(t, `CREATE TABLE tier (id int PRIMARY KEY, amount numeric(14,2), refused int, `+unique+`);
				INSERT INTO tier VALUES (1, 1000000), (2, 1000), (3, 1000000000), (4, -1000)`)
			equal(t, "rows", b.convert(fmt.Sprintf(atAThousand, tuning)).Rows.Updated, 4)
			b.expect("SELECT amount FROM tier ORDER BY id", "1000.00 1.00 1000000.00 -1.00")
			equal(t, "restored", b.undo("")[0].Restored, 4)
			b.expect("SELECT amount FROM tier ORDER BY id", "1000000.00 1000.00 1000000000.00 -1000.00")

			b.Exec("INSERT INTO tier VALUES (5, 1001)")
			b.refuse(call{spec: fmt.Sprintf(atAThousand, "")}, "DataError", "tier")
		}
	}
}

func TestAnAmountIsNotTakenFromAnEmptyColumn(t *testing.T) {
	b := newBooks(t, `CREATE TABLE t (id int PRIMARY KEY, amount numeric, other numeric);
		INSERT INTO t VALUES (1, 7534.50, NULL), (2, NULL, NULL), (3, 0, NULL), (4, 75.35, 10)`)
	spec := func(from, where string) string {
		return fmt.Sprintf("{from: HRK, to: EUR, tables: [{table: t, where: %s, amounts: [{column: amount, %s: other}], ignoreColumns: [other]}]}",
			where, from)
	}
	for _, from := range []string{"copyFrom", "basis"} {
		detail := b.refuse(call{spec: spec(from, "id > 0")}, wouldBeLost, "would lose its value in 1 row")
		equal(t, "example", detail, "id 1: 7534.50 becomes NULL")
	}
	b.convert(spec("copyFrom", "id > 1"))
	b.expect("SELECT amount FROM t ORDER BY id", "7534.50 NULL NULL 10")
}

func TestARowThatCameBeforeAnUndoIsInDoubt(t *testing.T) {
	b := newBooks(t, sales)
	b.convert(kuna("sale"))
	b.Exec("INSERT INTO sale VALUES (2022, 2, 100.00)")
	b.undo("")
	b.Exec("INSERT INTO sale VALUES (2022, 3, 753.45)")
	if len(b.undo("")) > 0 {
		t.Error("a second undo found something to reverse")
	}
	b.refuse(call{spec: strings.Replace(kuna("sale"), "EUR", "DEM", 1)}, reasonInDoubt, "1 row came after")
	b.refuse(call{spec: kuna("sale"), rerun: true}, reasonInDoubt, "1 row came after")

	b.convert(kuna("sale, where: id <> 2 or year <> 2022"))
	b.expect("SELECT amount FROM sale WHERE year = 2022 ORDER BY id", "200.00 100.00 100.00")
	b.refuse(call{spec: kuna("sale")}, reasonInDoubt, "1 row came after")
	b.succeed(call{spec: kuna("sale"), rerun: true})
	b.expect("SELECT amount FROM sale WHERE year = 2022 ORDER BY id", "200.00 13.27 100.00")
}

// alter runs SQL in a session of its own, outside a transaction.
func alter(t *testing.T, b *books, sql string) error {
	conn, err := pgx.Connect(t.Context(), b.URLAs(b.Role))
	if err != nil {
		return err
	}
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), sql)
	return err
}

// changedMidway runs a Chunked conversion of 753.45 in four rows of t, and makes a change after its second commit.
func changedMidway(t *testing.T, change string) (*books, call) {
	b := newBooks(t, `
		CREATE FUNCTION pauses(id int, amount numeric) RETURNS bool LANGUAGE sql
			AS $$ SELECT CASE WHEN id = 2 AND amount = 100 THEN pg_advisory_xact_lock_shared(1) IS NOT NULL ELSE true END $$;
		CREATE TABLE t (id int PRIMARY KEY, amount numeric(12,2) CHECK (pauses(id, amount::numeric)));
		INSERT INTO t SELECT n, 753.45 FROM generate_series(1, 4) n;
		CREATE TABLE backup AS TABLE t;
		CREATE TABLE log (id int);
		CREATE FUNCTION logs() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO log VALUES (new.id); RETURN NULL; END $$;
		SELECT pg_advisory_lock(1)`)
	c := call{spec: kuna("t", "writeMode: Chunked, threads: 1, chunkSize: 1")}
	awaitWaiting := func(sessions int) {
		const waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
		for b.Text(waiting) != fmt.Sprint(sessions) {
			b.Exec("SELECT pg_sleep(0.005)")
		}
	}
	converted, changed := make(chan error), make(chan error)
	go func() {
		_, err := c.run(t.Context(), b.DB, nil)
		converted <- err
	}()
	awaitWaiting(1)
	go func() { changed <- alter(t, b, change) }()
	awaitWaiting(2)
	b.Exec("SELECT pg_advisory_unlock(1)")
	equal(t, "the change", <-changed, nil)
	if err := <-converted; err == nil || !fault.Of(err).Passing {
		t.Fatalf("the conversion went on as if nothing had changed: %v", err)
	}
	return b, c
}

func TestAChunkedConversionNoticesWhatADBADoes(t *testing.T) {
	const amounts, inEuros = "SELECT amount::numeric(12,2) FROM t ORDER BY id", "100.00 100.00 100.00 100.00"
	for _, change := range []string{"VACUUM FULL t", "CLUSTER t USING t_pkey", "ALTER TABLE t ALTER amount TYPE numeric(14,3)"} {
		t.Run(change, func(t *testing.T) {
			b, c := changedMidway(t, change)
			b.succeed(c)
			b.expect(amounts, inEuros)
		})
	}
	t.Run("a new trigger", func(t *testing.T) {
		b, c := changedMidway(t, "CREATE TRIGGER logged AFTER UPDATE ON t FOR EACH ROW EXECUTE FUNCTION logs()")
		b.succeed(c)
		b.expect("TABLE log", "3 4")
	})
	t.Run("a rename", func(t *testing.T) {
		b, c := changedMidway(t, "ALTER TABLE t RENAME TO u")
		b.refuse(c, fault.TableNotFound, "does not exist")
		b.Exec("ALTER TABLE u RENAME TO t")
		b.succeed(c)
		b.expect(amounts, inEuros)
	})
	t.Run("new values with a new type", func(t *testing.T) {
		b, c := changedMidway(t, "ALTER TABLE t ALTER amount TYPE numeric(14,2) USING amount * 100")
		b.refuse(c, fault.Refused, "was altered while it was half converted, and 4 rows changed")
		b.Exec("ALTER TABLE t ALTER amount TYPE numeric(14,2) USING amount / 100")
		b.succeed(c)
		b.expect(amounts, inEuros)
	})
	for name, restore := range map[string]string{
		"a restore":         "DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY, amount numeric(12,2)); INSERT INTO t TABLE backup",
		"a restore of data": "ALTER TABLE t DISABLE TRIGGER USER; TRUNCATE t; INSERT INTO t TABLE backup; ALTER TABLE t ENABLE TRIGGER USER",
	} {
		t.Run(name, func(t *testing.T) {
			b, c := changedMidway(t, restore)
			b.refuse(c, fault.Refused, "was restored, replaced or opened to writers")
			b.undo("")
			b.succeed(c)
			b.expect(amounts, inEuros)
		})
	}
}

func TestAfterARestoreTheRoundingLinesAreMadeAgain(t *testing.T) {
	clean := newBooks(t, generalLedger(300))
	clean.convert(toEuro(""))
	b, _, _ := halfConverted(t)
	b.Exec("DROP TABLE line, header;" + generalLedger(300))
	b.refuse(call{spec: toEuro(inChunks)}, fault.Refused, undoAndRepeat)
	b.undo("")
	b.convert(toEuro(inChunks))
	equal(t, "tables", b.contents(), clean.contents())
}

func TestForeseeFailsOnTheSchemaAndWritesNothing(t *testing.T) {
	b := newBooks(t, sales)
	for spec, code := range map[string]string{kuna("sale"): "", kuna("sale, where: absent > 0"): "42703"} {
		request := Request{DB: b.DB.ReadOnly()}
		equal(t, "the manifest", yaml.UnmarshalStrict([]byte(spec), &request.Spec), nil)
		err := Foresee(t.Context(), request)
		if postgres.Code(err) != code || code == "" && err != nil {
			t.Errorf("%s: got %v", spec, err)
		}
	}
}
