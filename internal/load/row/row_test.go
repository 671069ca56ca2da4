package row_test

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"longshore.dev/longshore/internal/load/row"
)

func TestARowSurvivesItsEncoding(t *testing.T) {
	want := row.Row{
		Origin: row.Origin{Position: 1, Record: 2, Line: 3, File: 4},
		Op:     row.Replace,
		Flags:  row.Pending | row.Doubtful,
		Key:    []byte("key"),
		Values: [][]byte{nil, {}, bytes.Repeat([]byte("x"), 300)},
		Omit:   row.Bits(nil).With(9),
		Links: []row.Link{{
			Kind: row.Claims, Way: 300, Hash: [16]byte{15: 1}, Texts: []byte("a"),
			Unmet: row.Reason{Verdict: row.Hold, Cause: "c", Message: "m", Candidates: []string{"1", "2"}},
		}},
	}
	encoded := want.Append(nil)
	row.AddFlags(encoded, row.Rival)
	want.Flags |= row.Rival
	var got row.Row
	got.Decode(want.Key, encoded)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestOnlyRowsOfOneCycleShareAGroup(t *testing.T) {
	var rows []*row.Row
	for _, depth := range []uint32{0, 0, 1, row.Cyclic, row.Cyclic, row.Cyclic + 1} {
		rows = append(rows, &row.Row{Depth: depth})
	}
	var sizes []int
	for _, group := range row.Groups(rows) {
		sizes = append(sizes, len(group))
	}
	if !slices.Equal(sizes, []int{1, 1, 1, 2, 1}) {
		t.Errorf("got groups of %v", sizes)
	}
}

func TestARowIsRetryableOnlyIfAllThatStopsItIs(t *testing.T) {
	var r row.Row
	r.Object(row.Reason{Verdict: row.Warn, Message: "odd"})
	if r.Retryable() {
		t.Error("a row that is not stopped")
	}
	r.Object(row.Reason{Verdict: row.Reject, Message: "taken", Retryable: true})
	if !r.Retryable() {
		t.Error("not with a warning and a retryable reason")
	}
	r.Object(row.Required("name"))
	if r.Retryable() {
		t.Error("with a final reason")
	}
}
