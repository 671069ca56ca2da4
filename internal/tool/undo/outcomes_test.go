package undo_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOutcomesOfAnEarlierRunOutlastAnUndo(t *testing.T) {
	const spec = "{operation: Upsert, maxRejects: 1, outcomes: {path: out.csv}}"
	first := []string{"id,v", "1,1", "2,500"}
	for name, undone := range map[string][]string{"a retry": first, "another file": {"id,v", "3,3"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "create table t (id int primary key, v int constraint small check (v < 100))")
			w.csv(first...)
			w.load(spec, "1 inserted, 1 rejected")
			w.Exec("alter table t drop constraint small")
			w.csv(undone...)
			w.load(spec, "1 inserted")
			w.undo()

			w.csv(first...)
			w.start.Rerun = "again"
			w.load(spec, "tried again: 1 inserted")
			told, err := os.ReadFile(filepath.Join(w.dir, "out.csv"))
			w.must(err)
			w.same("the outcomes", strings.Join(strings.Fields(string(told))[1:], " "), "in.csv,2,Inserted,,1 in.csv,3,Inserted,,2")
		})
	}
}
