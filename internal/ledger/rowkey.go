package ledger

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"longshore.dev/longshore/internal/spelling"
)

// ImportedBy returns the file as read by an import with these key columns.
func (f File) ImportedBy(key []string) File {
	f.importKey = key
	return f
}

// RowKey names a row that came from a database, as in "film_id=12". It is empty for a row of a file, which has a line.
// The key is the source table's, else the import's, else the first field.
func (f File) RowKey(cells [][]byte) string {
	var layout struct{ Database *struct{ Key []string } }
	if json.Unmarshal(f.Layout, &layout) != nil || layout.Database == nil || len(cells) < len(f.Fields) {
		return ""
	}
	for _, key := range [][]string{layout.Database.Key, f.importKey, f.Fields[:min(1, len(f.Fields))]} {
		if named := f.nameBy(key, cells); named != "" {
			return named
		}
	}
	return ""
}

// nameBy is empty unless the file has all of the key's fields.
func (f File) nameBy(key []string, cells [][]byte) string {
	var pairs []string
	for _, name := range key {
		at := slices.IndexFunc(f.Fields, func(field string) bool { return spelling.Fold(field) == spelling.Fold(name) })
		if at < 0 {
			return ""
		}
		value := string(cells[at])
		if cells[at] == nil {
			value = "NULL"
		}
		pairs = append(pairs, fmt.Sprintf("%s=%.60s", f.Fields[at], value))
	}
	return strings.Join(pairs, ", ")
}

// Place says where a row is: by its key if it has one, and else by its line, as editors read it.
func Place(file string, line int64, key string) string {
	if key != "" {
		return fmt.Sprintf("%s (%s)", file, key)
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// Place says where the row is.
func (o Objection) Place() string { return Place(o.From.Name, o.Line, o.From.RowKey(o.Cells)) }

// Place says where the first row is.
func (m Message) Place() string { return Place(m.File, m.Line, m.Key) }
