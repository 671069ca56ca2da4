package currency

import (
	"strings"
	"testing"
)

const (
	orders = `
		CREATE TABLE header (id int PRIMARY KEY, subtotal numeric(12,2), freight numeric(12,2), total numeric(12,2));
		CREATE TABLE line (header int REFERENCES header, number int, amount numeric(12,2), PRIMARY KEY (header, number));
		INSERT INTO header SELECT n, 30.03, 4, 34.03 FROM generate_series(1, 4) n;
		INSERT INTO line SELECT id, n, 10.01 FROM header, generate_series(1, 3) n;
		CREATE FUNCTION add_difference() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			UPDATE header SET subtotal = subtotal + new.amount - old.amount WHERE id = new.header; RETURN NULL; END $$;
		CREATE FUNCTION add_freight() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			new.total := new.subtotal + new.freight; RETURN new; END $$;
		CREATE FUNCTION add_up() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			UPDATE header SET total = freight + (SELECT sum(amount) FROM line WHERE header = id) WHERE id = new.header; RETURN NULL; END $$;
		CREATE FUNCTION adds_up() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF EXISTS (SELECT FROM header WHERE id = coalesce(to_jsonb(new) ->> 'id', to_jsonb(new) ->> 'header')::int
			           AND (subtotal <> (SELECT sum(amount) FROM line WHERE header = id) OR total <> subtotal + freight)) THEN
				RAISE 'the order does not add up';
			END IF;
			RETURN NULL;
		END $$;`
	addsFreight    = "CREATE TRIGGER add_freight BEFORE UPDATE ON header FOR EACH ROW EXECUTE FUNCTION add_freight();"
	addsDifference = "CREATE TRIGGER add_difference AFTER UPDATE ON line FOR EACH ROW EXECUTE FUNCTION add_difference();"
	checksHeader   = "CREATE CONSTRAINT TRIGGER adds_up AFTER UPDATE ON header INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION adds_up();"
	checksLines    = "CREATE CONSTRAINT TRIGGER adds_up AFTER UPDATE ON line INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION adds_up();"

	summedOrders = `{table: header, amounts: [{column: freight}, {column: subtotal, sumOf: {table: line, amount: amount}}], ignoreColumns: [total]},
		{table: line, amounts: [{column: amount}]}`
	inSmallChunks = "writeMode: Chunked, threads: 1, chunkSize: 4"
)

func TestACheckJudgesTheTablesOnceTheirTotalsAreRight(t *testing.T) {
	for name, triggers := range map[string]string{
		"differences are added": addsFreight + addsDifference + checksHeader + checksLines,
		"nothing keeps the sum": addsFreight + checksHeader + checksLines,
		"differences are added at the commit": addsFreight + checksHeader + `
			CREATE CONSTRAINT TRIGGER add_difference AFTER UPDATE ON line INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION add_difference()`,
		"the total is worked out afresh": checksHeader + checksLines + `
			CREATE TRIGGER add_up AFTER UPDATE ON line FOR EACH ROW EXECUTE FUNCTION add_up()`,
	} {
		for _, tuning := range []string{"writeMode: Exclusive", inSmallChunks} {
			t.Run(name+"/"+tuning, func(t *testing.T) {
				b := newBooks(t, orders+triggers)
				before, schema := b.contents(), b.SchemaDump()
				b.convert(halving(summedOrders, tuning))
				b.expect("SELECT DISTINCT subtotal, freight, total, amount FROM header, line", "15.03|2.00|17.03|5.01")
				equal(t, "schema", b.SchemaDump(), schema)
				equal(t, "headers restored", b.undo("")[0].Restored, 4)
				equal(t, "after undo", b.contents(), before)
			})
		}
	}
}

func TestACheckThatDoesNotWaitSeesAHeaderFollowItsLine(t *testing.T) {
	inBothModes(t, func(t *testing.T, tuning string) {
		b := newBooks(t, orders+"DELETE FROM line WHERE number > 1; UPDATE line SET amount = 30.03;"+
			addsFreight+addsDifference+strings.Replace(checksHeader, "INITIALLY DEFERRED", "", 1))
		before := b.contents()
		b.convert(halving(summedOrders, tuning))
		b.expect("SELECT DISTINCT subtotal, freight, total FROM header", "15.02|2.00|17.02")
		b.undo("")
		equal(t, "after undo", b.contents(), before)
	})
}

func TestAConversionThatADeferredCheckRefusesIsUndone(t *testing.T) {
	b := newBooks(t, orders+addsFreight+addsDifference+checksHeader+checksLines)
	before, schema := b.contents(), b.SchemaDump()
	// Rounded on its own, a subtotal is not the sum of its lines.
	unsummed := strings.Replace(summedOrders, ", sumOf: {table: line, amount: amount}", "", 1)
	b.refuse(call{spec: halving(unsummed)}, "DataError", "adds_up")
	_, err := b.try(b.DB, call{spec: halving(unsummed, inSmallChunks)})
	if err == nil || !strings.Contains(err.Error(), "half converted") {
		t.Fatalf("got %v", err)
	}
	b.expect("SELECT DISTINCT amount FROM line", "5.01")
	b.undo("")
	equal(t, "after undo", b.contents(), before)
	equal(t, "schema", b.SchemaDump(), schema)
}

func TestAnUndoThatATriggerRefusesSaysHowToLiftTheFence(t *testing.T) {
	b := newBooks(t, orders+addsFreight+addsDifference+`
		ALTER TABLE header ADD CHECK (freight > 2);
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no amount may grow'; END $$;
		CREATE CONSTRAINT TRIGGER only_down AFTER UPDATE ON line INITIALLY DEFERRED
		FOR EACH ROW WHEN (new.amount > old.amount) EXECUTE FUNCTION refuse()`)
	before := b.contents()
	if _, err := b.try(b.DB, call{spec: halving(summedOrders, inSmallChunks)}); err == nil {
		t.Fatal("the step succeeded")
	}
	if _, err := b.tryUndo(""); err == nil || !strings.Contains(err.Error(), "disable the trigger") {
		t.Fatalf("got %v", err)
	}
	b.Exec("ALTER TABLE line DISABLE TRIGGER only_down")
	b.undo("")
	equal(t, "after undo", b.contents(), before)
}

func TestNoIndexIsRebuiltWhileADeferredCheckWaits(t *testing.T) {
	b := newBooks(t, orders+checksLines+`
		UPDATE header SET total = NULL;
		INSERT INTO header SELECT n, 0, 4 FROM generate_series(5, 6000) n;
		CREATE INDEX ON header (freight);
		ANALYZE header`)
	b.convert(halving(summedOrders))
	b.expect("SELECT subtotal FROM header WHERE id = 1", "15.03")
}
