package sieve_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/sieve"
)

// Entries and rows are written as a letter for the key and a digit for the digest. The digit 0 never counts.

func digest(item string) []byte { return []byte(strings.Repeat(item[1:], 16)) }

func start(t *testing.T, entries string, mostKeys int64, lastCounts bool) *sieve.Sieve {
	t.Helper()
	s := sieve.New(t.TempDir())
	t.Cleanup(s.Close)
	rule := sieve.Rule{
		DigestOf:   func(r *row.Row) []byte { return r.Digest },
		Counts:     func(value []byte) bool { return value[0] != '0' },
		LastCounts: lastCounts,
	}
	s.Start(rule, mostKeys)
	out := s.Writer()
	defer out.Close()
	for entry := range strings.FieldsSeq(entries) {
		if err := out.Add([]byte(entry[:1]), digest(entry)); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func sift(s *sieve.Sieve, source string) string {
	var rows []*row.Row
	for item := range strings.FieldsSeq(source) {
		rows = append(rows, &row.Row{Key: []byte(item[:1]), Digest: digest(item)})
	}
	var passed []string
	s.Sift(rows)
	for _, r := range rows {
		if r.Action != row.Leaves {
			passed = append(passed, fmt.Sprintf("%s%c", r.Key, r.Digest[0]))
		}
	}
	return strings.Join(passed, " ")
}

func left(t *testing.T, s *sieve.Sieve) string {
	t.Helper()
	sorter, err := s.Sort(1<<20, false)
	if err != nil {
		t.Fatal(err)
	}
	defer sorter.Close()
	var entries []string
	for cursor := sorter.Read(); cursor.Next(); {
		entries = append(entries, fmt.Sprintf("%s%c", cursor.Key, cursor.Value[0]))
	}
	slices.Sort(entries)
	return strings.Join(entries, " ")
}

func TestWhatIsCaught(t *testing.T) {
	for name, c := range map[string]struct {
		entries, source string
		mostKeys        int64
		lastCounts      bool
		passed, left    string
		readings        int
	}{
		"equal, changed, new and missing": {"a1 b1 c1", "a1 b2 d1", 9, false, "b2 d1", "b1 c1", 1},
		"an entry that does not count":    {"a0", "a0", 9, false, "a0", "a0", 1},
		"a key that is stored twice":      {"a1 a1 b1 b2", "a1 b2", 9, false, "a1 b2", "a1 a1 b1 b2", 1},
		"the last entry counts":           {"a1 a2 b1 b2", "a2 b1", 9, true, "b1", "a1 b1 b2", 1},
		"more keys than fit":              {"a1 b1 c1 a2", "a1 b1 c1", 2, false, "a1 c1", "a1 a2 c1", 1},
		"a duplicate before the equal":    {"a1 b1", "a2 a1 b1", 9, false, "a2 a1", "a1", 1},
		"a duplicate after the equal":     {"a1 b1", "a1 a2 b1", 9, false, "a1 a2", "a1", 2},
		"the equal row twice":             {"a1 b1", "a1 b1 a1", 9, false, "a1 a1", "a1", 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, c.entries, c.mostKeys, c.lastCounts)
			passed, readings := sift(s, c.source), 1
			for ; s.MissedDuplicate(); readings++ {
				s.Restart()
				passed = sift(s, c.source)
			}
			if left := left(t, s); passed != c.passed || left != c.left || readings != c.readings {
				t.Errorf("%q passed and %q were left, after %d readings", passed, left, readings)
			}
		})
	}
}

func TestASourceThatChangesIsReadThreeTimesAtMost(t *testing.T) {
	s := start(t, "a1 b1 c1", 9, false)
	for _, source := range []string{"a1 a1", "b1 b1"} {
		sift(s, source)
		s.Restart()
	}
	if passed := sift(s, "c1 c1"); passed != "c1 c1" || s.MissedDuplicate() {
		t.Errorf("%q passed", passed)
	}
}
