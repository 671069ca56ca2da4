package work_test

import (
	"fmt"
	"testing"

	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/work"
)

func positions(t *testing.T, rows work.Rows) (all []uint32) {
	cursor := rows.Read()
	for cursor.Next() {
		all = append(all, row.PositionOf(cursor.Encoded))
	}
	if err := cursor.Err(); err != nil {
		t.Fatal(err)
	}
	return all
}

func TestRowsAreFiledInKeyOrderOrInSourceOrder(t *testing.T) {
	for inOrder, want := range map[bool]string{false: "[4] [5 1] [2 3 0]", true: "[4] [1 2 3 5] [0]"} {
		filer := work.NewFiler(new(mapping.Plan), t.TempDir(), inOrder)
		for _, filed := range []struct {
			row   row.Row
			waits bool
		}{
			{row: row.Row{Origin: row.Origin{Position: 5}}},
			{row: row.Row{Origin: row.Origin{Position: 0}, Depth: 1}, waits: true},
			{row: row.Row{Origin: row.Origin{Position: 3}}, waits: true},
			{row: row.Row{Origin: row.Origin{Position: 2}, Flags: row.Pending}},
			{row: row.Row{Origin: row.Origin{Position: 4}, Op: row.Delete}},
			{row: row.Row{Origin: row.Origin{Position: 1}}},
		} {
			if err := filer.Add(nil, filed.row.Append(nil), filed.row.Depth, filed.waits); err != nil {
				t.Fatal(err)
			}
		}
		todo, err := filer.Finish()
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(positions(t, todo.Deletes), positions(t, todo.Main), positions(t, todo.Late)); got != want {
			t.Errorf("in order %t: got %s, want %s", inOrder, got, want)
		}
		todo.Close()
	}
}
