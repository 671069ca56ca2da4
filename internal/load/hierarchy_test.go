package load_test

import "testing"

const staff = `create table t (id int primary key, code text unique, boss int references t, note text);
	insert into t values (1, 'a', null, 'x'), (2, 'b', 1, 'y'), (3, 'c', 2, 'z'), (4, 'd', 2, 'w')`

func TestASnapshotRemovesAManagerAndMovesTheStaff(t *testing.T) {
	for _, more := range []string{"", "cascade: true", "writeMode: Atomic"} {
		t.Run(more, func(t *testing.T) {
			w := newWorld(t, staff)
			spec := "{operation: Upsert, maxRejects: 1, missingRows: {action: Delete, maxRemoved: 2}, " + more + "}"
			for _, unmoved := range []string{"3,c,2", "3,C,2", "3,c,bad"} {
				w.csv("id,code,boss", "1,a,", unmoved, "5,d,1")
				w.load(spec).fails("missingRows", "would delete rows of public.t", "refer", "nothing was committed")
			}
			w.csv("id,code,boss", "1,a,", "3,c,5", "5,d,1")
			w.load(spec).gives("1 inserted, 1 updated, 1 unchanged, 2 removed")
			w.has("table t order by 1", "1|a|NULL|x", "3|c|5|z", "5|d|1|NULL")
		})
	}
}

func TestAFileDeletesAManagerAndMovesTheStaff(t *testing.T) {
	for _, more := range []string{"chunkSize: 1", "cascade: true"} {
		t.Run(more, func(t *testing.T) {
			w := newWorld(t, staff)
			w.csv("op,id,code,boss", "Delete,2,,", "Delete,4,,", "Update,3,d,1")
			w.load("{operationField: op, " + more + "}").gives("1 updated, 2 deleted")
			w.has("table t order by 1", "1|a|NULL|x", "3|d|1|z")
		})
	}
}

func TestARowThatACascadeTookFirstCountsAsDeleted(t *testing.T) {
	w := newWorld(t, staff)
	w.csv("id", "2", "3", "9")
	w.load("{operation: Delete, cascade: true, chunkSize: 1}").gives("1 unchanged, 2 deleted")
}
