package undo_test

import (
	"fmt"
	"strings"
	"testing"

	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/tool/audit"
)

const (
	polled = `create table t (id int primary key, v int); create table inbox (id int primary key, v text, status text);
		insert into inbox values (1, '1'), (2, '13'), (3, 'x')`
	poll = `
source: {path: "", query: 'select id, v from inbox where status is null order by id'}
maxRejects: 100%
rules: [{name: luck, check: v <> 13, action: Hold}]
outcomes: {table: inbox, match: {id: id}, result: status}`
)

func (w *world) openLedger() *ledger.Ledger {
	db, err := postgres.Open(w.t.Context(), w.config)
	w.must(err)
	w.t.Cleanup(db.Close)
	book, err := ledger.Open(w.t.Context(), db)
	w.must(err)
	return book
}

// lists asserts the first cell of each row that is up for review with a verdict.
func (w *world) lists(verdict ledger.Verdict, want string) {
	w.t.Helper()
	reviews, err := w.openLedger().Reviews(w.t.Context(), batch, verdict)
	w.must(err)
	var ids []string
	for _, review := range reviews {
		w.must(review.Each(w.t.Context(), verdict, func(row ledger.Objection) error {
			ids = append(ids, string(row.Cells[0]))
			return nil
		}))
	}
	w.same(string(verdict), strings.Join(ids, " "), want)
}

func TestRowsWhoseResultsAnUndoClearsLeaveTheLists(t *testing.T) {
	w := newWorld(t, polled)
	w.roundTrip(poll, "1 inserted, 1 held, 1 rejected")
	w.lists(ledger.Held, "")
	w.lists(ledger.Rejected, "")
}

func TestALaterPollThatWroteNoRowOutlastsAnUndo(t *testing.T) {
	w := newWorld(t, polled)
	w.load(poll, "1 inserted, 1 held, 1 rejected")
	w.Exec("insert into inbox values (4, '13'), (5, '13')")
	w.load(poll, "2 held")
	w.undo()
	w.has("select id from inbox where status is not null order by id", "4", "5")
	w.lists(ledger.Held, "4 5")
	w.lists(ledger.Rejected, "")

	report, err := audit.Read(t.Context(), w.openLedger(), w.Name, batch, nil)
	w.must(err)
	w.same("the loads", fmt.Sprint(report.Loads[0].State, " ", report.Loads[1].State), "Undone Succeeded")
	w.same("the tables", fmt.Sprint(report.Tables), fmt.Sprint([]audit.TableRows{{Table: "public.t", Held: 2}}))
}

func TestRowsOfAnEarlierPollAreListedAgainAfterAnUndo(t *testing.T) {
	again := strings.Replace(poll, "status is null", "status is null or status in (''Held'', ''Rejected'')", 1)
	for name, then := range map[string]func(*world){
		"they were read again": func(w *world) { w.load(again, "1 inserted, 1 held, 1 rejected") },
		"one was loaded": func(w *world) {
			w.Exec("update inbox set v = '3' where id = 3")
			w.load(again, "2 inserted, 1 held")
		},
		"a later poll read them too": func(w *world) {
			w.load(again, "1 inserted, 1 held, 1 rejected")
			w.load(again, "1 held, 1 rejected")
		},
		"a purge came between": func(w *world) {
			w.load(poll, "1 inserted")
			w.Exec("insert into inbox values (5, '5')")
			w.load(again, "1 inserted, 1 held, 1 rejected")
			_, err := w.openLedger().Purge(w.t.Context(), ledger.Purge{Keep: 1})
			w.must(err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, polled)
			w.load(again, "1 inserted, 1 held, 1 rejected")
			w.Exec("insert into inbox values (4, '4')")
			then(w)
			w.undo()
			w.lists(ledger.Held, "2")
			w.lists(ledger.Rejected, "3")
		})
	}
}

func TestAPollThatLoadedNoRowHasLostNone(t *testing.T) {
	w := newWorld(t, polled)
	w.load(poll, "1 inserted")
	w.load(poll, "no rows")
	w.undo()
	report, err := audit.Read(t.Context(), w.openLedger(), w.Name, batch, nil)
	w.must(err)
	if points := strings.Join(report.Attention, "\n"); strings.Contains(points, "Load 2") {
		t.Errorf("for attention:\n%s", points)
	}
}

func TestAnObjectsInterfaceRowsAreRestoredOnce(t *testing.T) {
	const spec = `
source: {path: "", query: 'select num, pos from inbox order by pos'}
target: {table: t, key: [num]}
operation: Upsert
groupBy: [num]
children: [{name: lines, target: {table: line}}]
outcomes: {table: inbox, match: {num: num}, result: status, id: t_id}`
	w := newWorld(t, `create table t (id serial primary key, num text unique not null);
		create table line (t_id int references t, pos int, primary key (t_id, pos));
		create table inbox (num text, pos int primary key, status text, t_id int);
		insert into inbox values ('A', 1), ('A', 2)`)
	w.load(spec, "1 inserted")
	w.Exec("insert into inbox values ('A', 3)")
	w.load(spec, "1 updated")
	w.has("select distinct status || ' ' || t_id from inbox", "Updated 1")
	inbox := w.undo().Tables[0]
	w.same("the rows restored", fmt.Sprint(inbox.Table, " ", inbox.Restored), "public.inbox 3")
}
