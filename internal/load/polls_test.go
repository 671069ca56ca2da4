package load_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/sink"
	"longshore.dev/longshore/internal/tool/review"
)

const (
	polled = `create table t (code text primary key, v int);
		create table inbox (ref int primary key, code text, v text, status text);
		insert into inbox values (1, 'a', '13'), (2, 'b', 'x'), (3, 'c', '1'), (4, 'd', '13');`
	poll = `
source: {query: 'select ref, code, v from inbox where status is null order by ref'}
ignoreFields: [ref]
maxRejects: 100%
rules: [{name: luck, check: v <> 13, action: Hold}]
outcomes: {table: inbox, match: {ref: ref}, result: status}`
)

var polling = ledger.Name{Kind: v1alpha1.KindImportBatch, Name: "batch"}

func (w *world) succeeds(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) openLedger() *ledger.Ledger {
	db, err := postgres.Open(w.t.Context(), postgres.Config{URL: w.url})
	w.succeeds(err)
	w.t.Cleanup(db.Close)
	book, err := ledger.Open(w.t.Context(), db)
	w.succeeds(err)
	return book
}

// lists asserts the first cell of each row that is up for review with a verdict.
func (w *world) lists(book *ledger.Ledger, verdict ledger.Verdict, want string) []*ledger.Review {
	w.t.Helper()
	reviews, err := book.Reviews(w.t.Context(), polling, verdict)
	w.succeeds(err)
	var refs []string
	var counted int64
	for _, rows := range reviews {
		w.succeeds(rows.Each(w.t.Context(), verdict, func(row ledger.Objection) error {
			refs = append(refs, string(row.Cells[0]))
			return nil
		}))
		counted, _, err = rows.Causes(w.t.Context(), verdict, 1)
		w.succeeds(err)
	}
	if got := strings.Join(refs, " "); got != want || counted != int64(len(refs)) {
		w.t.Fatalf("%s: got %q, counted as %d; want %q", verdict, got, counted, want)
	}
	return reviews
}

func TestRowsOfAnEarlierPollStayUpForReview(t *testing.T) {
	w := newWorld(t, polled)
	w.load(poll).gives("1 inserted, 2 held, 1 rejected")
	book := w.openLedger()
	w.succeeds(w.load(poll).err)
	w.lists(book, ledger.Held, "1 4")
	w.lists(book, ledger.Rejected, "2")

	// A row that is read again is listed once, and one that has left the table no more.
	w.Exec("update inbox set status = null where ref = 1; delete from inbox where ref = 2; insert into inbox values (5, 'e', '13')")
	w.load(poll).gives("2 held")
	w.succeeds(w.load(poll).err)
	_, err := book.Purge(t.Context(), ledger.Purge{})
	w.succeeds(err)
	w.lists(book, ledger.Rejected, "")
	held := w.lists(book, ledger.Held, "4 1 5")

	// A decision outlasts the polls that do not read its row.
	_, err = review.Ruling{Decision: ledger.Decision{Release: true}}.Record(t.Context(), polling, held)
	w.succeeds(err)
	w.succeeds(w.load(poll).err)
	w.Exec("update inbox set status = null where ref in (4, 5)")
	w.load(poll).gives("2 inserted")
	w.lists(book, ledger.Held, "1")
}

func TestARejectFileHoldsTheRowsOfSeveralPolls(t *testing.T) {
	w := newWorld(t, polled)
	w.load(poll).gives("1 inserted, 2 held, 1 rejected")
	w.Exec("insert into inbox values (5, 'e', 'y')")
	w.load(strings.Replace(poll, "code, v", "v, code", 1)).gives("1 rejected")
	path := filepath.Join(w.dir, "rejects.csv")
	file := review.RejectFile{Verdict: ledger.Rejected, To: sink.Options{Path: path}}
	_, _, err := file.Write(t.Context(), w.lists(w.openLedger(), ledger.Rejected, "2 5"))
	w.succeeds(err)
	text, err := os.ReadFile(path)
	w.succeeds(err)
	if !strings.Contains(string(text), "2,b,x") || !strings.Contains(string(text), "5,e,y") {
		t.Fatalf("got\n%s", text)
	}
}

func TestAnObjectOfAnEarlierPollStaysUpForReview(t *testing.T) {
	w := newWorld(t, `create table t (code text primary key); create table line (code text references t, v int);
		create table inbox (code text, v text, status text);
		insert into inbox values ('a', '1'), ('a', '2'), ('b', '1'), ('b', 'x')`)
	const spec = `
source: {query: 'select code, v from inbox where status is null order by 1, 2'}
groupBy: [code]
children: [{name: lines, target: {table: line}}]
maxRejects: 100%
outcomes: {table: inbox, match: {code: code}, result: status}`
	w.load(spec).gives("1 inserted, 1 rejected")
	w.succeeds(w.load(spec).err)
	w.lists(w.openLedger(), ledger.Rejected, "b")
}

func TestAnObjectsOutcomeGoesToNoRowThatWasNotRead(t *testing.T) {
	const spec = `
operation: Upsert
groupBy: [code]
children: [{name: lines, target: {table: line}}]
rules: [{name: big, check: (select sum(v) from lines) < 100, action: Hold}]
outcomes: {table: inbox, match: {code: code}, result: status}
source: {query: 'select code, v from inbox `
	const schema = `create table t (code text primary key); create table line (code text references t, v int, primary key (code, v));
		create table inbox (code text, v int, status text);`
	const held = "insert into inbox values ('a', 1, 'Held'), ('a', 2, 'Held'), ('a', 3, null)"
	for name, c := range map[string]struct{ rows, rest string }{
		"a late line":              {held, "where status is null"},
		"a late line that is held": {"insert into inbox values ('a', 1, 'Inserted'), ('a', 500, null)", "where status is null"},
		"a limit":                  {"insert into inbox values ('a', 1), ('a', 2)", "limit 1"},
		"a join":                   {held, "i(code, pos), generate_series(1, 4) v where status is null"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, schema+c.rows)
			const results = "select string_agg(coalesce(status, '-'), ' ' order by v) from inbox"
			before := w.Text(results)
			if err := w.load(spec + c.rest + "'}").err; err == nil || !strings.Contains(err.Error(), "that the source did not give") {
				t.Fatalf("got %v", err)
			}
			w.has(results, before)
			w.has("select count(*) from t", "0")
		})
	}
	t.Run("all its lines", func(t *testing.T) {
		w := newWorld(t, schema+held)
		w.load(spec + "where code in (select code from inbox where status is null)'}").gives("1 inserted")
		w.has("select count(*) from inbox where status = 'Inserted'", "3")
	})
}
