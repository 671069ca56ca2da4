package undo_test

import "testing"

const insertRule = `create table t (id int primary key); insert into t values (1), (2), (3);
	create table note (id int primary key, t_id int references t, kind int); insert into note values (1, 2, 0);
	create table other_note (id int);
	create rule divert as on insert to note where new.kind = 1 do instead insert into other_note values (new.id)`

func TestAnInsertRuleMattersOnlyForRowsToPutBack(t *testing.T) {
	const cascade = "{operation: Delete, cascade: true}"
	const merge = "{operation: Merge, merge: {survivor: {id: into}}}"
	t.Run("no row refers", func(t *testing.T) {
		w := newWorld(t, insertRule)
		w.csv("id", "1")
		w.roundTrip(cascade, "1 deleted")
	})
	t.Run("a row is updated", func(t *testing.T) {
		w := newWorld(t, insertRule)
		w.csv("id,into", "2,3")
		w.roundTrip(merge, "1 deleted")
	})
	t.Run("a row is deleted", func(t *testing.T) {
		w := newWorld(t, insertRule)
		before := w.tables()
		w.csv("id", "2")
		w.loadFails(cascade, "public.note has rules")
		w.same("the tables", w.tables(), before)
	})
	t.Run("an update rule comes later", func(t *testing.T) {
		w := newWorld(t, insertRule)
		w.csv("id,into", "2,3")
		w.load(merge, "1 deleted")
		w.Exec("create rule frozen as on update to note do instead nothing")
		w.undoFails("public.note has been given rules")
	})
}
