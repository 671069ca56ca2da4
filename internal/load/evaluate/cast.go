package evaluate

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/postgres"
)

// casting is one distinct text in a column whose type only the server reads.
type casting struct {
	text, canonical []byte
	problem         string
}

// cast replaces the text in such columns with the server's own spelling of it,
// and rejects what the server refuses or would silently round or cut.
func cast(ctx context.Context, db *postgres.DB, slots []*mapping.Slot, rows []*row.Row) error {
	for _, slot := range slots {
		if slot.Codec.Native() {
			continue
		}
		var distinct []*casting
		byText := map[string]*casting{}
		for _, r := range rows {
			if text := r.Final()[slot.Index]; text != nil && byText[string(text)] == nil {
				distinct = append(distinct, &casting{text: text})
				byText[string(text)] = distinct[len(distinct)-1]
			}
		}
		if err := castDistinct(ctx, db, slot, distinct); err != nil {
			return err
		}
		for _, r := range rows {
			text := r.Final()[slot.Index]
			if text == nil {
				continue
			}
			cast := byText[string(text)]
			r.Final()[slot.Index] = cast.canonical
			if cast.problem != "" {
				r.Object(row.About(slot.Name(), row.Quote(string(text)), cast.problem))
				r.Final()[slot.Index] = nil
				lose(r, slot)
			}
		}
	}
	return nil
}

func castDistinct(ctx context.Context, db *postgres.DB, slot *mapping.Slot, all []*casting) error {
	column := slot.Column
	query := func(castings []*casting) (*bulk.Arrays, string) {
		arrays := bulk.New(len(castings))
		text := arrays.Column("text", bulk.Text, func(i int) []byte { return castings[i].text })
		return arrays, fmt.Sprintf("SELECT _i, %s::%s::text, %s FROM %s", text, column.Declared, intact(slot, text), arrays.From())
	}
	return bulk.Bisect(all, func(castings []*casting) error {
		arrays, sql := query(castings)
		return bulk.Casting(arrays.Query(ctx, db, sql, func(i int, values [][]byte) error {
			castings[i].canonical = bytes.Clone(values[0])
			if !bulk.True(values[1]) {
				castings[i].problem = "does not fit " + column.Declared + " without being rounded or cut"
			}
			return nil
		}))
	}, func(refused *casting, _ error) error {
		refused.problem = "is not a valid " + column.Declared
		return nil
	})
}

// intact is SQL for whether the column can hold all that the text says.
func intact(slot *mapping.Slot, text string) string {
	column := slot.Column
	rounds := slot.Round && !strings.Contains(column.Declared, "char") && !strings.Contains(column.Declared, "bit")
	if !rounds && column.Type.Modifier >= 0 {
		return column.Equal(text+"::"+column.Declared, text+"::"+column.Type.Name)
	}
	return "true"
}
