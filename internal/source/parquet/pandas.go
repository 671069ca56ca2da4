package parquet

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"longshore.dev/longshore/internal/source/record"
)

// pandasMetadata is what pandas notes of a data frame.
type pandasMetadata struct {
	// An index is the name of a stored column, or else a range.
	Indexes []json.RawMessage `json:"index_columns"`
	Columns []struct {
		Field string `json:"field_name"`
		Type  string `json:"numpy_type"`
	} `json:"columns"`
}

// rangeIndex is a named index of evenly spaced numbers, which pandas keeps only in its metadata.
type rangeIndex struct {
	name        string
	start, step int64
}

func (s *Scanner) applyPandas(file *parquet.File) error {
	text, found := file.Lookup("pandas")
	if !found {
		return nil
	}
	var frame pandasMetadata
	if err := json.Unmarshal([]byte(text), &frame); err != nil {
		return damaged("its pandas metadata is not understood")
	}
	for _, column := range frame.Columns {
		frequency, isPeriod := strings.CutPrefix(column.Type, "period[")
		at := slices.IndexFunc(s.fields, func(field *node) bool { return field.name == column.Field })
		if !isPeriod || at < 0 {
			continue
		}
		spell := periods[strings.TrimSuffix(frequency, "]")]
		if spell == nil {
			return fmt.Errorf("column %s holds a kind of pandas period that is not read: write it as dates or as text",
				column.Field)
		}
		s.fields[at].leaves[0].spelling = quoted(func(dst []byte, v *parquet.Value) []byte { return spell(dst, int(v.Int64())) })
	}
	for _, described := range frame.Indexes {
		var index struct {
			Name              string
			Start, Stop, Step int64
		}
		if json.Unmarshal(described, &index) != nil || index.Name == "" || slices.Contains(s.Fields(), index.Name) {
			continue
		}
		if index.Step == 0 || (index.Stop-index.Start+index.Step-sign(index.Step))/index.Step != s.rows {
			return fmt.Errorf("the pandas index %s does not fit the rows: write the file with index=True or index=False",
				index.Name)
		}
		s.index = &rangeIndex{name: index.Name, start: index.Start, step: index.Step}
	}
	return nil
}

func sign(n int64) int64 { return max(-1, min(n, 1)) }

// periods spells, as pandas does, the periods that it counts from 1970.
var periods = map[string]func(dst []byte, n int) []byte{
	"D": func(dst []byte, n int) []byte { return record.AppendMoment(dst, since1970(0, n), false, "") },
	"M": func(dst []byte, n int) []byte { return since1970(n, 0).AppendFormat(dst, "2006-01") },
	"Q-DEC": func(dst []byte, n int) []byte {
		start := since1970(3*n, 0)
		return fmt.Appendf(dst, "%dQ%d", start.Year(), start.Month()/3+1)
	},
	"Y-DEC": appendYear,
	"A-DEC": appendYear,
}

func appendYear(dst []byte, n int) []byte { return fmt.Append(dst, 1970+n) }

func since1970(months, days int) time.Time { return time.Unix(0, 0).UTC().AddDate(0, months, days) }
