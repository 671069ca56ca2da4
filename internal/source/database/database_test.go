package database_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/postgres/localpg"
	"longshore.dev/longshore/internal/postgres/pgtest"
	"longshore.dev/longshore/internal/source/database"
	"longshore.dev/longshore/internal/source/record"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// from reads a query, or a table if it has no space.
func from(uri, tableOrQuery string) database.Request {
	place := v1alpha1.Place{Database: &v1alpha1.SourceDatabase{URL: uri}, Table: tableOrQuery}
	if strings.Contains(tableOrQuery, " ") {
		place.Table = ""
		place.Query = tableOrQuery
	}
	return database.Request{Place: place}
}

// saved is what Save wrote, as a Scanner reads it. A row is its cells joined by |, with ∅ for NULL, or ! and its fault.
type saved struct {
	fields, key, rows []string
	sha256            string
}

func save(t *testing.T, request database.Request) (s saved, err error) {
	t.Helper()
	request.Scratch = t.TempDir()
	out, err := os.CreateTemp(request.Scratch, "")
	must(t, err)
	defer out.Close()
	result, err := request.Save(t.Context(), out)
	s.key = result.Key
	if err != nil {
		return s, err
	}
	content, err := os.ReadFile(out.Name())
	must(t, err)
	s.sha256 = fmt.Sprintf("%x", sha256.Sum256(content))
	s.fields, s.rows, err = scan(string(content))
	return s, err
}

func scan(content string) (fields, rows []string, err error) {
	scanner, fields, err := database.NewScanner(strings.NewReader(content))
	for err == nil {
		var block record.Block
		err = scanner.Scan(&block)
		for _, row := range block.Rows {
			var cells []string
			for _, cell := range block.Cells(row) {
				if cell.Kind == record.Null {
					cells = append(cells, "∅")
				} else {
					cells = append(cells, string(block.Of(cell)))
				}
			}
			if row.Fault != "" {
				cells = []string{cells[0], "!" + row.Fault}
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return fields, rows, err
}

func wantRows(t *testing.T, request database.Request, want ...string) saved {
	t.Helper()
	got, err := save(t, request)
	if err != nil {
		t.Errorf("%s%s: %v %s", request.Place.Table, request.Place.Query, err, fault.Of(err).Detail)
	} else if strings.Join(got.rows, "\n") != strings.Join(want, "\n") {
		t.Errorf("%s%s:\n got %q\nwant %q", request.Place.Table, request.Place.Query, got.rows, want)
	}
	return got
}

// wantFailure is for a failure that another attempt would meet again.
func wantFailure(t *testing.T, request database.Request, want string) {
	t.Helper()
	_, err := save(t, request)
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") || fault.Of(err).Passing {
		t.Errorf("%s%s: got %v, want a final failure with %q and no secret", request.Place.Table, request.Place.Query, err, want)
	}
}

// mounted reads a table through a Secret, as a worker does.
func mounted(t *testing.T, table string, secret map[string]string) database.Request {
	request := database.Request{
		Place:     v1alpha1.Place{Database: &v1alpha1.SourceDatabase{SecretName: "legacy"}, Table: table},
		SecretDir: t.TempDir(),
	}
	for key, value := range secret {
		must(t, os.WriteFile(filepath.Join(request.SecretDir, key), []byte(value), 0o600))
	}
	return request
}

func TestBadAddresses(t *testing.T) {
	for uri, want := range map[string]string{
		"oracle://a:hush@127.0.0.1/b":               "must start with postgres://",
		"mysql://a:hush/x@127.0.0.1/b":              "percent-encoded",
		"mysql://a:12/hush@127.0.0.1/b":             "percent-encoded",
		"mysql://a:hush@127.0.0.1":                  "a user, a host and a database",
		"postgres:///b":                             "a user, a host and a database",
		"mysql://a@127.0.0.1/b?password=hush":       "takes only the parameters",
		"mariadb://a@127.0.0.1/b?ssl-mode=sometime": "ssl-mode must be",
	} {
		wantFailure(t, from(uri, "t"), want)
	}
	wantFailure(t, mounted(t, "t", map[string]string{"url": "hush"}), `Secret "legacy" has no key "uri"`)
}

func TestPostgresValuesDoNotDependOnItsSettings(t *testing.T) {
	db := pgtest.New(t, `
		create table t (id int primary key, d date, at timestamptz, span interval, f float8, b bytea, m money, note text);
		insert into t values
			(10, '2025-04-03', '2025-04-03 12:00+00', '-1 day 2 hours', 0.1::float8 + 0.2, '\x00ff', 1234.5, E'a,"b"\r\né\x1a'),
			(9, null, null, null, null, '', null, '')`)
	for _, setting := range []string{
		"DateStyle = 'SQL, DMY'", "IntervalStyle = sql_standard", "extra_float_digits = -3", "bytea_output = escape",
		"client_encoding = LATIN1", "TimeZone = 'Asia/Kolkata'",
	} {
		db.Exec("alter database " + db.Name + " set " + setting)
	}
	got := wantRows(t, mounted(t, "public.T", map[string]string{"uri": db.URL + "\n"}),
		`9|∅|∅|∅|∅|\x|∅|`,
		"10|2025-04-03|2025-04-03 12:00:00+00|-1 days +02:00:00|0.30000000000000004|\\x00ff|1234.50|a,\"b\"\r\né\x1a")
	if fmt.Sprint(got.key, got.fields) != "[id] [id d at span f b m note]" {
		t.Errorf("got the key %v and the fields %v", got.key, got.fields)
	}
	wantRows(t, from(db.URL, `select x from (values (null), ('\.'), ('')) v(x); `), "∅", "", `\.`)
}

func TestAQueryRunsInTheServersZoneAndGivesInstantsInUTC(t *testing.T) {
	db := pgtest.New(t, `
		create type visit as (at timestamptz);
		create table t (id int, at timestamptz);
		insert into t values (1, '2025-04-03 23:00:00.5+00'), (2, '0044-03-15 12:00+00 BC'), (3, 'infinity'), (4, null)`)
	db.Exec("alter database " + db.Name + " set TimeZone = 'Asia/Kolkata'")
	wantRows(t, from(db.URL, "select id, at, at::date as day from t"),
		"1|2025-04-03 23:00:00.5+00|2025-04-04", "2|0044-03-15 12:00:00+00 BC|0044-03-15 BC", "3|infinity|infinity", "4|∅|∅")
	for nested, want := range map[string]string{
		"array[at]":                           `{"2025-04-03 23:00:00.5+00"}`,
		"row(at)":                             `("2025-04-03 23:00:00.5+00")`,
		"row(at)::visit":                      `("2025-04-03 23:00:00.5+00")`,
		"tstzrange(at, null)":                 `["2025-04-03 23:00:00.5+00",)`,
		"tstzmultirange(tstzrange(at, null))": `{["2025-04-03 23:00:00.5+00",)}`,
	} {
		query := "select n, at::date as day, " + nested + " v from t, generate_series(1, 2) n where id = 1 order by n desc"
		wantRows(t, from(db.URL, query), "2|2025-04-04|"+want, "1|2025-04-04|"+want)
	}
}

func TestPostgresIsOnlyReadAndReadWhole(t *testing.T) {
	db := pgtest.New(t, `create table t (id serial); insert into t default values; alter table t enable row level security`)
	wantFailure(t, from(db.URL, "select nextval('t_id_seq')"), "only read")
	wantFailure(t, from(db.URL, "delete from t returning id"), "syntax error")
	wantFailure(t, from(db.URL, "select 'hush'::text::int"), "not valid for its type")
	wantFailure(t, from(db.URL, "missing"), "there is no table missing")
	wantFailure(t, from(db.URL, "select repeat('x', 33 << 20)"), "limit of 32 MiB")

	role := db.Name + "_reader"
	db.Exec(fmt.Sprintf("create role %s; grant select on t to %[1]s", role))
	wantFailure(t, from(db.URL+"&options=-c%20role%3D"+role, "t"), "row security may hide rows")
}

func TestTheTargetsVariablesStayWithIt(t *testing.T) {
	db := pgtest.NewOn(t, pgtest.Start(t, localpg.Options{Listen: "127.0.0.1", Password: "hush"}))
	t.Setenv("PGPASSWORD", "hush")
	t.Setenv("PGOPTIONS", "-c search_path=elsewhere")
	t.Setenv("PGSSLCERT", "/no/such/file")
	t.Setenv("PGSSLMODE", "verify-full")
	address, _, _ := strings.Cut(db.URL, "?")
	wantRows(t, from(address, "select current_schema"), "public")
	wantFailure(t, from(strings.Replace(address, ":hush@", "@", 1), "select 1"), "password authentication failed")
}

func TestUncheckedTextIsRejectedByRow(t *testing.T) {
	db := pgtest.New(t)
	name := db.Name + "_ascii"
	db.Exec("create database " + name + " encoding 'SQL_ASCII' locale 'C' template template0")
	wantRows(t, from(strings.Replace(db.URL, db.Name, name, 1), `select * from (values (1, E'\xe9'), (2, E'\xc3\xa9')) v(id, name)`),
		"1|!has bytes in name that are no text in the column's character set", "2|é")
}

func TestTheSameRowsGiveTheSameFile(t *testing.T) {
	db := pgtest.New(t, `
		create table t as select n % 3 as rank, n as id, repeat(md5(n::text), 20) || E'\n"' as text, '{}'::json as unsortable
		from generate_series(1, 30000) n;
		insert into t select * from t limit 5`)
	const shuffled = "select * from (select * from t order by random()) s"
	for query, start := range map[string]string{shuffled: "0|3| 0|3| 0|6|", shuffled + " order by rank desc": "2|2| 2|2| 2|5|"} {
		first, err := save(t, from(db.URL, query))
		must(t, err)
		second, err := save(t, from(db.URL, query))
		must(t, err)
		got := fmt.Sprintf("%.4s %.4s %.4s", first.rows[0], first.rows[1], first.rows[2])
		if first.sha256 != second.sha256 || len(first.rows) != 30005 || got != start {
			t.Errorf("%s: got %d rows, starting %q, with the hashes %s and %s", query, len(first.rows), got, first.sha256, second.sha256)
		}
	}
}

func TestRowsKeepTheOrderThatTheLedgerKnows(t *testing.T) {
	request := from(pgtest.New(t).URL, "select * from (values (2), (1)) v(id)")
	request.Known = func(_ context.Context, sum string) (bool, error) {
		return sum == fmt.Sprintf("%x", sha256.Sum256([]byte("id\n2\n1\n"))), nil
	}
	wantRows(t, request, "2", "1")
	request.Place.Query = "select * from (values (3), (1)) v(id)"
	wantRows(t, request, "1", "3")
}

func FuzzScanner(f *testing.F) {
	f.Add("a,b\n1,\"x\"\"\n\"\n,\"\"\n2,\xff,why\n")
	f.Fuzz(func(t *testing.T, content string) {
		_, rows, err := scan(content)
		if err == nil && len(rows) >= strings.Count(content, "\n") {
			t.Errorf("got %d rows", len(rows))
		}
	})
}
