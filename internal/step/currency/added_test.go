package currency

import (
	"strings"
	"testing"
)

// itemsLoggedBy has a trigger that runs a statement for each item that is updated.
func itemsLoggedBy(statement string) string {
	return `
		CREATE TABLE item (id int PRIMARY KEY, price numeric(10,2));
		CREATE TABLE history (id serial PRIMARY KEY, price numeric(10,2));
		INSERT INTO item SELECT n, 100 FROM generate_series(1, 5) n;
		INSERT INTO history (price) VALUES (70);
		CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ` + statement + `; RETURN NULL; END $$;
		CREATE TRIGGER log AFTER UPDATE ON item FOR EACH ROW EXECUTE FUNCTION log();`
}

const (
	logOldPrice     = "INSERT INTO history (price) VALUES (old.price)"
	itemPrices      = "{table: item, amounts: [{column: price}]}"
	historyPrices   = "{table: history, amounts: [{column: price}]}"
	itemsAndHistory = itemPrices + ", " + historyPrices
)

func TestAmountsThatTriggersAddToAListedTableAreRefused(t *testing.T) {
	for name, schema := range map[string]string{
		"old amounts":      itemsLoggedBy(logOldPrice),
		"an empty history": itemsLoggedBy(logOldPrice) + "TRUNCATE history",
		"one item":         itemsLoggedBy("IF old.id = 5 THEN " + logOldPrice + "; END IF"),
		"dynamic SQL":      itemsLoggedBy("EXECUTE 'INSERT INTO history (price) VALUES ($1)' USING old.price"),
		"deferred": itemsLoggedBy(logOldPrice) + `DROP TRIGGER log ON item;
			CREATE CONSTRAINT TRIGGER log AFTER UPDATE ON item INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION log()`,
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(t *testing.T, tuning string) {
				b := newBooks(t, schema)
				b.refuse(call{spec: halving(itemsAndHistory, tuning)}, reasonUnverified, "public.history: triggers add")
				b.expect("SELECT count(*) FROM pg_trigger WHERE tgname = '"+fenceName+"'", "0")
				b.Exec("ALTER TABLE item DISABLE TRIGGER log")
				b.convert(halving(itemsAndHistory, tuning))
				b.expect("SELECT DISTINCT price FROM item", "50.00")
			})
		})
	}
}

func TestTriggersMayAddRowsThatHoldNoAmount(t *testing.T) {
	inBothModes(t, func(t *testing.T, tuning string) {
		b := newBooks(t, itemsLoggedBy("INSERT INTO history (price) VALUES (NULL)"))
		b.convert(halving(itemsAndHistory, tuning))
		b.expect("SELECT count(*), sum(price) FROM history", "6|35.00")
	})
}

func TestAResumedConversionRefusesAddedAmounts(t *testing.T) {
	b := newBooks(t, itemsLoggedBy(logOldPrice)+`ALTER TABLE item DISABLE TRIGGER log;
		ALTER TABLE item ADD CONSTRAINT dear CHECK (price > 50)`)
	chunked := call{spec: halving(itemsAndHistory, "writeMode: Chunked, threads: 1")}
	if _, err := b.try(b.DB, chunked); err == nil {
		t.Fatal("the step succeeded")
	}
	b.Exec("ALTER TABLE item DROP CONSTRAINT dear, ENABLE TRIGGER log")
	b.refuse(chunked, reasonUnverified, "public.history: triggers add 5 rows")
	b.Exec("ALTER TABLE item DISABLE TRIGGER log")
	b.succeed(chunked)
	b.expect("SELECT price FROM history", "35.00")
}

func TestAnUndoRefusesAddedAmounts(t *testing.T) {
	b := newBooks(t, itemsLoggedBy(logOldPrice)+"ALTER TABLE item DISABLE TRIGGER log")
	b.convert(halving(itemsAndHistory))
	b.Exec("ALTER TABLE item ENABLE TRIGGER log")
	if _, err := b.tryUndo(""); err == nil || !strings.Contains(err.Error(), "public.history: triggers add 5 rows") {
		t.Fatalf("got %v", err)
	}
	b.Exec("ALTER TABLE item DISABLE TRIGGER log")
	b.undo("")
	b.expect("SELECT price FROM history", "70.00")
}

func TestAHistoryThatAnotherStepConvertsIsInDoubt(t *testing.T) {
	b := newBooks(t, itemsLoggedBy(logOldPrice))
	b.convert(halving(historyPrices))
	b.refuse(call{name: "other", spec: halving(itemPrices)}, reasonInDoubt, "this step's triggers write to it")
	b.undo("")
	b.convert(halving(itemPrices))
	b.refuse(call{name: "other", spec: halving(historyPrices)}, reasonInDoubt, "public.history: triggers wrote to it")
}
