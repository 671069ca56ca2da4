package bulk_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/row"
)

func TestBisectRefusesJustTheBadItemsInLinearTime(t *testing.T) {
	items := make([]int, 1000)
	for i := range items {
		items[i] = i
	}
	for _, every := range []int{1, 2, 7, 500} {
		isBad := func(item int) bool { return item%every == 0 }
		var settled []int
		tried := 0
		try := func(stretch []int) error {
			tried += len(stretch)
			if slices.ContainsFunc(stretch, isBad) {
				return &bulk.RefusalError{Reasons: []row.Reason{row.Because("bad")}}
			}
			settled = append(settled, stretch...)
			return nil
		}
		err := bulk.Bisect(items, try, func(item int, _ error) error {
			if !isBad(item) {
				t.Errorf("%d was refused", item)
			}
			settled = append(settled, item)
			return nil
		})
		if err != nil || !slices.Equal(settled, items) || tried > 8*len(items) {
			t.Errorf("one in %d: tried %d, settled %d, %v", every, tried, len(settled), err)
		}
	}
}

func TestBisectStopsAtAnErrorThatIsNoItemsFault(t *testing.T) {
	lost := errors.New("the connection was lost")
	err := bulk.Bisect([]int{1, 2}, func([]int) error { return lost }, func(int, error) error { return nil })
	if !errors.Is(err, lost) {
		t.Errorf("got %v", err)
	}
}

func TestGroupsKeepTheOrderOfTheirItems(t *testing.T) {
	groups := bulk.Groups([]string{"a1", "a2", "b1", "a3", "b2"}, func(dst []byte, item string) []byte { return append(dst, item[0]) })
	if got := fmt.Sprint(groups); got != "[[a1 a2 a3] [b1 b2]]" {
		t.Errorf("got %s", got)
	}
}
