package step_test

import "testing"

func TestTruncateNamesAllItsDependantsAtOnce(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE head (id int PRIMARY KEY);
		CREATE TABLE line (id int PRIMARY KEY, head int REFERENCES head);
		CREATE TABLE tax (line int REFERENCES line);
		CREATE TABLE sale (year int, head int REFERENCES head) PARTITION BY LIST (year);
		CREATE TABLE sale_1 PARTITION OF sale FOR VALUES IN (1);
		CREATE TABLE head_empty () INHERITS (head);
		CREATE TABLE head_old () INHERITS (head_empty);
		INSERT INTO head_old VALUES (1)`)
	const spec = "steps: [{name: reset, truncate: {tables: [head]}}]"
	const all = "list public.head_old, public.line, public.sale, public.tax in truncate.tables too"
	s.match(s.obstacles(spec), all)
	s.run(spec, "^Failed Refused.*"+all)
	s.run("steps: [{name: reset, truncate: {tables: [head, head_old, line, sale, tax]}}]", "^Succeeded")
}

func TestAKeyToAPartitionedTableHoldsEachPartition(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE sale (id int PRIMARY KEY) PARTITION BY LIST (id);
		CREATE TABLE sale_1 PARTITION OF sale FOR VALUES IN (1);
		CREATE TABLE refund (sale int REFERENCES sale)`)
	s.run("steps: [{name: reset, truncate: {tables: [sale_1]}}]", "^Failed Refused.*list public.refund in")
}

func TestAKeyThatIsNotEnforcedHasDependantsToo(t *testing.T) {
	s := newSite(t, "CREATE TABLE head (id int PRIMARY KEY); INSERT INTO head VALUES (1)")
	if s.db.Text("SELECT current_setting('server_version_num')::int < 180000") == "t" {
		t.Skip("NOT ENFORCED came with PostgreSQL 18")
	}
	s.db.Exec("CREATE TABLE line (head int REFERENCES head NOT ENFORCED); INSERT INTO line VALUES (1)")
	s.run("steps: [{name: reset, truncate: {tables: [head]}}]", "^Failed Refused.*public.line refers to public.head")
	s.holds("TABLE head", "1")
}
