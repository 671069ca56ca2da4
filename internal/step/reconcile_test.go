package step_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

const (
	sales = `CREATE TABLE sale (id int PRIMARY KEY, region text, amount numeric(12,2) CHECK (amount < 1000), qty int DEFAULT 7, note text)`
	// total is the last reconciliation's figures: the rows and the first sum, of each account.
	total = `SELECT string_agg(concat(name, ' ', t->name->>'rows', ' ', t->name->'sums'->>0), ', ')
		FROM (SELECT report #> '{reconciliation,total}' FROM longshore.run ORDER BY id DESC LIMIT 1) last (t),
		     unnest('{source,stored,rejected,held,skipped,deleted}'::text[]) name WHERE t->name->>'rows' <> '0'`
	differingGroups = `SELECT g->'values'->>0 FROM (SELECT report FROM longshore.run ORDER BY id DESC LIMIT 1) last,
		jsonb_array_elements(report #> '{reconciliation,groups}') g WHERE g ? 'differs'`
)

// otherSales are no rows, so few that the table is still scanned, and so many that each key is looked for.
var otherSales = []string{
	"",
	"INSERT INTO sale VALUES (0, 'North', 1), (99, 'North', 1); ANALYZE sale",
	"INSERT INTO sale SELECT generate_series(100, 1000), 'North', 1; ANALYZE sale",
}

// reconciling imports in.csv into sale, and reconciles it.
func reconciling(load, reconcile string) string {
	return `steps: [{name: load, import: {source: {path: in.csv}, target: {table: sale}, ` + load + `}},
		{name: proof, reconcile: {import: load, ` + reconcile + `}}]`
}

func TestReconcileAccountsForEveryRow(t *testing.T) {
	s := newSite(t, sales)
	s.file("in.csv", "id,region,amount\n1,N,10.50\n2,S,20\n2,S,20\n3,N,x\n4,N,5000\n5,S,666\n6,X,0.25\n7,,1\n")
	spec := reconciling(`maxRejects: 2, where: "src.region is distinct from 'X'", rules: [{name: odd, check: amount <> 666, action: Hold}]`,
		"sum: [amount], by: [region]")
	const figures = "source 8 5717.75, stored 3 31.50, rejected 2 5000.00, held 1 666.00, skipped 2 20.25"
	s.run("mode: Trial, "+spec, "^Succeeded")
	s.holds(total, figures)
	status := s.run(spec, "^Succeeded")
	s.match(status.Steps[1].Message,
		"^8 rows in the source = 3 in public.sale . 2 rejected . 1 held . 2 skipped; the totals of amount agree")
	s.holds(total, figures)

	// A second run tries only the rejected rows, and the first one's skipped rows still count.
	s.db.Exec("ALTER TABLE sale DROP CONSTRAINT sale_amount_check")
	s.run(spec, "^Succeeded")
	s.holds(total, "source 8 5717.75, stored 4 5031.50, rejected 1 0, held 1 666.00, skipped 2 20.25")
}

func TestReconcileFailsWhereTheTableDiffers(t *testing.T) {
	trigger := func(when, body string) string {
		return "CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN " + body + "; RETURN new; END$$;" +
			"CREATE TRIGGER meddle " + when + " INSERT ON sale FOR EACH ROW WHEN (new.id = 3) EXECUTE FUNCTION meddle()"
	}
	for name, c := range map[string]struct{ schema, message, groups string }{
		"an amount":     {trigger("BEFORE", "new.amount = new.amount + 0.01"), "differs in amount, in 1 of 2 groups", "North"},
		"a deleted row": {trigger("AFTER", "DELETE FROM sale WHERE id = 2"), "1 loaded row cannot be found.*row count, amount", "South"},
		"a moved row":   {trigger("BEFORE", "new.region = 'West'"), "in 2 of 3 groups by region", "North West"},
		"another key":   {trigger("BEFORE", "new.id = 30"), "1 loaded row cannot be found", "North"},
		"a NULL":        {trigger("BEFORE", "new.amount = NULL"), "differs in amount", "North"},
	} {
		for _, others := range otherSales {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				s := newSite(t, sales, c.schema+";"+others)
				s.file("in.csv", "id,region,amount\n1,North,10.50\n2,South,20\n3,North,31.77\n")
				status := s.run(reconciling("threads: 1", "sum: [amount], by: [region]"), "^Failed NotReconciled.*"+c.message)
				s.holds(differingGroups, c.groups)
				said, err := json.Marshal(status)
				if err != nil || bytes.Contains(said, []byte("North")) || bytes.Contains(said, []byte("42.2")) {
					t.Errorf("status has row values: %s", said)
				}
			})
		}
	}
}

func TestReconcileAsksTheLedgerWhichRowsWereSkipped(t *testing.T) {
	s := newSite(t, sales, "INSERT INTO sale VALUES (1, 'N', 1, 5), (2, 'N', 2, 5)")
	s.file("in.csv", "id,amount,qty\n1,10,6\n2,20,4\n")
	spec := reconciling("operation: Upsert, rules: [{name: newer, check: new.qty > old.qty, action: Skip}]", "sum: [amount]")
	s.run(spec, "^Succeeded")
	s.holds(total, "source 2 30.00, stored 1 10.00, skipped 1 20.00")
	// The rule would now skip this row too.
	s.db.Exec("UPDATE sale SET amount = 11 WHERE id = 1")
	s.run(spec, "^Failed NotReconciled")
}

func TestReconcileCountsDeletesAndCellsThatAreKept(t *testing.T) {
	for _, others := range otherSales {
		s := newSite(t, sales, "INSERT INTO sale VALUES (1, 'N', 1), (2, 'S', 2), (3, 'S', 3);"+others)
		s.file("in.csv", "op,id,region,amount\ndelete,1,,\n,2,,20\n,3,W,\n,4,N,40\n")
		spec := reconciling("operation: Upsert, operationField: op, emptyCells: Keep", "sum: [amount], by: [region]")
		s.run(spec, "^Succeeded")
		s.holds(total, "source 4 60.00, stored 3 60.00, deleted 1 0")
		s.db.Exec("INSERT INTO sale VALUES (1)")
		s.run(spec, "^Failed NotReconciled.*still has 1 deleted row")
	}
}

func TestReconcileCountsEveryStoredRowOfAKey(t *testing.T) {
	for _, others := range otherSales {
		s := newSite(t, sales, "ALTER TABLE sale DROP CONSTRAINT sale_pkey;"+others)
		s.file("in.csv", "id,amount\n1,10\n2,20\n")
		spec := strings.Replace(reconciling("operation: Upsert", "sum: [amount]"), "table: sale", "table: sale, key: [id]", 1)
		s.run(spec, "^Succeeded")
		s.db.Exec("INSERT INTO sale VALUES (2, 'N', 5)")
		s.run(spec, "^Failed NotReconciled")
		s.holds(total, "source 2 30.00, stored 3 35.00")
	}
}

func TestReconcileReadsValuesAsTheImportDid(t *testing.T) {
	s := newSite(t, `CREATE EXTENSION citext; CREATE TABLE shop (id serial PRIMARY KEY, code text UNIQUE);
		CREATE TABLE sale (code citext, shop_id int REFERENCES shop, cash money, weight float4, net numeric, gone bool);
		CREATE UNIQUE INDEX ON sale (code) WHERE NOT gone`)
	s.file("in.csv", "code;shop;cash;weight;gone\na;P;-1.200,50;0,1;f\nB;Q;3;2,5;f\nc;Q;4;1;t\n")
	spec := reconciling(`operation: Upsert, columns: [{name: net, sql: new.cash::numeric * 2},
		{name: shop_id, lookup: {table: shop, select: id, match: {code: shop}, onMissing: Create}}]`,
		"sum: [cash, weight, net], by: [shop_id, gone]")
	s.run(spec, "^Succeeded")
	s.holds("SELECT report #>> '{reconciliation,total,stored,sums}' FROM longshore.run ORDER BY id DESC LIMIT 1",
		`["-1193.50", "3.6", "-2387.00"]`)
	s.db.Exec("UPDATE sale SET weight = 1.5 WHERE gone")
	s.run(spec, "^Failed NotReconciled")
}

func TestReconcileRefusesWhatItCannotProve(t *testing.T) {
	s := newSite(t, sales+`; CREATE VIEW seen AS TABLE sale;
		CREATE FUNCTION sold(int) RETURNS bigint STABLE RETURN (SELECT count(*) FROM seen)`)
	s.file("in.csv", "id,region,amount\n1,N,10\n")
	for want, spec := range map[string]string{
		"column region is text, not a number": reconciling("threads: 1", "sum: [region]"),
		"column qty is not loaded":            reconciling("threads: 1", "sum: [qty]"),
		"reconcile.by: .*regoin":              reconciling("threads: 1", "by: [regoin]"),
		"as it was before":                    reconciling("operation: Upsert, columns: [{name: qty, sql: old.qty + 1}]", "sum: [qty]"),
		"qty is computed from a table":        reconciling("columns: [{name: qty, sql: sold(new.id)}]", "sum: [qty]"),
		"note is computed from a table":       reconciling("fields: [{name: a, sql: (select max(note) from seen)}, {name: note, sql: src.a}]", "by: [note]"),
		"the key: column id is looked up by a value that the load replaces": reconciling(`operation: Update, columns: [
			{name: note, from: id}, {name: id, lookup: {table: sale, select: id, match: {note: region}}}]`, "sum: [amount]"),
		"computed anew": reconciling("columns: [{name: note, sql: now()::text}]", "by: [note]"),
	} {
		s.match(s.obstacles(spec), want)
	}
	s.db.Exec("ALTER TABLE sale DROP CONSTRAINT sale_pkey")
	s.run(reconciling("threads: 1", "sum: [amount]"), "^Failed Refused.*this import has none")
}

func TestReconcileRefusesASourceThatHasChanged(t *testing.T) {
	s := newSite(t, sales, "CREATE TABLE inbox AS SELECT 1 AS id, 5 AS amount")
	s.run(`steps: [{name: load, import: {source: {query: table inbox}, target: {table: sale}}},
		{name: drain, sql: {run: delete from inbox}}, {name: proof, reconcile: {import: load}}]`,
		"^Failed Refused.*no longer what step load loaded")
}

const orders = `CREATE TABLE head (id serial PRIMARY KEY, code text UNIQUE);
	CREATE TABLE line (id serial PRIMARY KEY, head_id int REFERENCES head, num int, amount numeric CHECK (amount < 1000), kind text)`

// reconcilingOrders imports in.csv into head and its child, and reconciles them.
func reconcilingOrders(load, child string) string {
	return `steps: [{name: load, import: {source: {path: in.csv}, target: {table: head, key: [code]}, groupBy: [code],
		operation: Upsert, ` + load + `, children: [{name: lines, ` + child + `}]}},
		{name: proof, reconcile: {import: load, sum: [lines.amount]}}]`
}

func TestReconcileCountsAChildOnlyUnderItsParent(t *testing.T) {
	const noForeignKey = "ALTER TABLE line DROP CONSTRAINT line_head_id_fkey"
	for name, c := range map[string]struct{ schema, change string }{
		"another parent":         {"", "head_id = (SELECT id FROM head WHERE code = 'B')"},
		"no parent":              {"", "head_id = NULL"},
		"another kind of parent": {noForeignKey, "kind = 'quote'"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, orders, "CREATE UNIQUE INDEX ON line (num);"+c.schema)
			s.file("in.csv", "code,num,amount\nA,1,5\nA,2,7\nB,3,9\n")
			spec := reconcilingOrders("threads: 1", "target: {table: line, key: [num]}, via: [head_id], columns: [{name: kind, value: order}]")
			s.run(spec, "^Succeeded")
			s.db.Exec("UPDATE line SET " + c.change + " WHERE num = 1")
			s.run(spec, "^Failed NotReconciled.*public.line.*1 loaded row cannot be found")
		})
	}
}

func TestReconcileFailsOnRowsThatASnapshotLacks(t *testing.T) {
	for name, c := range map[string]struct{ schema, missing, uncovered string }{
		"delete": {"", "action: Delete", "SELECT"},
		"update": {"", "action: Update, set: {note: gone}", "INSERT INTO sale (id, note) VALUES (8, 'gone')"},
		"where":  {"", "action: Delete, where: qty = 7", "INSERT INTO sale (id, qty) VALUES (8, 1)"},
		"within": {"", "action: Delete, within: [region]", "INSERT INTO sale VALUES (8, 'W')"},
		"citext": {"CREATE EXTENSION citext; ALTER TABLE sale ALTER id TYPE citext", "action: Delete", "SELECT"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The stored rows of a rejected and a skipped row stay, and are no difference.
			s := newSite(t, sales, c.schema+";INSERT INTO sale VALUES (2, 'N', 1), (3, 'S', 1)")
			s.file("in.csv", "id,region,amount\n1,N,10\n1,N,10\n2,N,x\n3,S,30\n")
			spec := reconciling(`operation: Upsert, maxRejects: 1, where: "src.region <> 'S'", missingRows: {`+c.missing+"}", "sum: [amount]")
			s.run(spec, "^Succeeded")
			s.db.Exec(c.uncovered)
			s.run(spec, "^Succeeded")
			spoiled := strings.Replace(spec, "{name: proof", `{name: spoil, sql: {run: "INSERT INTO sale VALUES (9, 'N', 0)"}}, {name: proof`, 1)
			s.run(spoiled, "^Failed NotReconciled.*it has 1 row that the source lacks")
		})
	}
}

func TestReconcileTakesTheLastFileForTheSnapshot(t *testing.T) {
	s := newSite(t, sales)
	s.file("1.csv", "id,amount\n1,10\n")
	s.file("2.csv", "id,amount\n1,10\n2,20\n")
	spec := reconciling("operation: Upsert, missingRows: {action: Delete}", "sum: [amount]")
	spec = strings.Replace(spec, "path: in.csv", `path: "*.csv", files: Each`, 1)
	s.run(spec, "^Succeeded")
	s.db.Exec("INSERT INTO sale VALUES (9)")
	s.run(spec, "^Failed NotReconciled.*it has 1 row that the source lacks")
}

func TestReconcileFailsOnRowsThatObjectsLack(t *testing.T) {
	const copies = "INSERT INTO line (head_id, num, amount) SELECT head_id, num + %d, amount FROM line"
	for name, c := range map[string]struct{ key, change, message string }{
		"doubled lines with no key": {"", fmt.Sprintf(copies, 0), "public.line.*it has 2 rows that"},
		"lines with other keys":     {", key: [num]", fmt.Sprintf(copies, 10), "public.line.*it has 2 rows that"},
		"another object":            {"", "INSERT INTO head (code) VALUES ('Z')", "public.head.*it has 1 row that"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// B is rejected, and so keeps a line that the source lacks.
			s := newSite(t, orders, "INSERT INTO head (code) VALUES ('B'); INSERT INTO line (head_id, num, amount) VALUES (1, 5, 5)")
			s.file("in.csv", "code,num,amount\nA,1,5\nA,2,7\nB,1,5000\n")
			spec := reconcilingOrders("maxRejects: 1, missingRows: {action: Delete}", "target: {table: line"+c.key+"}, missingRows: {action: Delete}")
			s.run(spec, "^Succeeded")
			s.run(strings.Replace(spec, "{name: proof", `{name: spoil, sql: {run: "`+c.change+`"}}, {name: proof`, 1),
				"^Failed NotReconciled.*"+c.message)
		})
	}
}

const toEuro = `{name: euro, convert: {from: HRK, to: EUR, tables: [{table: sale, amounts: [{column: amount}]}]}}`

func TestAReconciliationOutlastsTheConversionOfItsAmounts(t *testing.T) {
	const (
		load  = `{name: load, import: {source: {path: in.csv}, target: {table: sale}, maxRejects: 1}}`
		proof = `{name: proof, reconcile: {import: load, sum: [amount]}}`
		other = `{name: other, import: {source: {path: other.csv}, target: {table: other}}}`
	)
	for name, c := range map[string]struct{ spec, between string }{
		"nothing new":               {spec: steps(load, proof, toEuro)},
		"a tick":                    {spec: `schedule: "@daily", ` + steps(load, proof, toEuro)},
		"another import has loaded": {spec: steps(other, load, proof, toEuro)},
		"a conversion by itself":    {spec: steps(load, proof), between: steps(toEuro)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, sales, "CREATE TABLE other (id int PRIMARY KEY)")
			s.file("in.csv", "id,amount\n1,75.35\n2,x\n")
			s.file("other.csv", "id\n1\n")
			s.run(c.spec, "^Succeeded")
			if c.between != "" {
				s.run(c.between, "^Succeeded")
			}
			s.file("other.csv", "id\n2\n")
			s.run("mode: Trial, "+c.spec, "^Succeeded")
			s.match(fmt.Sprint(s.run(c.spec, "^Succeeded")), "the totals of amount agree at .*; not repeated, since step euro")
			s.holds("SELECT amount FROM sale", "10.00")
		})
	}
}

func TestAReconciliationIsRepeatedUnlessItsOwnAmountsWereConverted(t *testing.T) {
	s := newSite(t, sales, "CREATE TABLE other (LIKE sale INCLUDING ALL); INSERT INTO other VALUES (1, 'N', 1)")
	s.file("in.csv", "id,amount\n1,75.35\n")
	spec := `schedule: "@daily", ` + strings.TrimSuffix(reconciling("threads: 1", "sum: [amount]"), "]") +
		", " + strings.Replace(toEuro, "table: sale", "table: other", 1) + "]"
	s.run(spec, "^Succeeded")
	s.db.Exec("UPDATE sale SET amount = 1")
	s.run(spec, "^Failed NotReconciled.*finds the rows$")
}

func TestAReconciliationDoesNotCoverRowsLoadedAfterIt(t *testing.T) {
	s := newSite(t, sales)
	s.file("in.csv", "id,amount\n1,75.35\n2,5000\n")
	spec := strings.TrimSuffix(reconciling("maxRejects: 1", "sum: [amount]"), "]") + ", " + toEuro + "]"
	s.run(spec, "^Succeeded")
	s.db.Exec("ALTER TABLE sale DROP CONSTRAINT sale_amount_check")
	for _, mode := range []string{"mode: Trial, ", ""} {
		s.run(mode+spec, "^Failed NotReconciled.*Step euro has converted amounts")
	}
}

func TestReconcileGroupsByAKeyHoweverItIsSpelled(t *testing.T) {
	s := newSite(t, `CREATE EXTENSION citext;
		CREATE TABLE sale (id int, region citext, amount numeric, PRIMARY KEY (region, id)); INSERT INTO sale VALUES (1, 'North', 5)`)
	s.file("in.csv", "id,region,amount\n1,NORTH,5\n")
	spec := reconciling("operation: Upsert", "sum: [amount], by: [region]")
	s.run(spec, "^Succeeded")
	s.db.Exec("UPDATE sale SET amount = 6")
	s.run(spec, "^Failed NotReconciled.*in 1 of 1 group")
}

func TestReconcileCountsAChildsRecordsThatHaveNoParent(t *testing.T) {
	s := newSite(t, orders)
	s.file("in.csv", "code\nA\n")
	s.file("lines.csv", "code,num,amount\nA,1,10\nB,1,500\nB,2,500\n")
	status := s.run(reconcilingOrders("maxRejects: 1", "source: {path: lines.csv}, match: {code: code}, target: {table: line}"), "^Succeeded")
	s.match(status.Steps[1].Message, "3 rows in the source = 1 in public.line . 2 rejected")
	s.holds("SELECT report #> '{reconciliation,children,0,unreadable}' FROM longshore.run ORDER BY id DESC LIMIT 1", "2")
}
