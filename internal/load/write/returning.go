package write

import (
	"strconv"
	"strings"

	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// results is what a statement gives back: the plan's Kin.Returns, and then any report. It may be empty.
// An insert gives its rows in order, and an update numbers them.
func (s statement) results() []string {
	if s.report == nil && (len(s.Plan.Kin.Returns) == 0 || s.action != row.Inserts && s.action != row.Updates) {
		return nil
	}
	prefix, results := "", []string{"NULL"}
	if s.action != row.Inserts {
		prefix, results = "_t.", []string{"_u._i::text"}
	}
	for _, column := range s.Plan.Kin.Returns {
		results = append(results, prefix+postgres.Ident(column.Name)+"::text")
	}
	return append(results, s.report...)
}

// returning is the statement's SQL, with these results.
func (s statement) returning(results []string) string {
	switch {
	case s.keeps != nil:
		image := s.keeps.Image(s.Arrays, s.places)
		return s.keeps.Around(s.sql(), image, results)
	case results != nil:
		return s.sql() + " RETURNING " + strings.Join(results, ", ")
	}
	return s.sql()
}

// keepReturned gives each row what the statement returned for it.
func (s statement) keepReturned(returned [][][]byte) {
	if len(s.Plan.Kin.Returns) == 0 {
		return
	}
	for i, values := range returned {
		if number, err := strconv.Atoi(string(values[0])); err == nil {
			i = number
		}
		s.List[i].Stored.Returned = values[1:]
	}
}
