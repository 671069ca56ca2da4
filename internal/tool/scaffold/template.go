package scaffold

import (
	"context"
	"encoding/csv"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/source"
)

var notInFileName = regexp.MustCompile(`[^\pL\pN._ -]|^\.`)

// Templates writes a CSV file with only a header for each table that has no file in the folder yet.
func (s *Schema) Templates(ctx context.Context, folder string) (written []string, err error) {
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return nil, err
	}
	paths, err := findFiles(folder)
	if err != nil {
		return nil, err
	}
	covered := map[string]bool{}
	for _, path := range paths {
		if tables := s.namesakes(path); len(tables) == 1 {
			covered[tables[0].name] = true
		}
	}
	for _, t := range s.tables {
		if covered[t.name] {
			continue
		}
		header, err := s.header(ctx, t.name)
		if err != nil {
			return nil, err
		}
		if len(header) == 0 {
			continue
		}
		path := filepath.Join(folder, notInFileName.ReplaceAllString(s.shortName(t), "_")+".csv")
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		if err := errors.Join(csv.NewWriter(file).WriteAll([][]string{header}), file.Close()); err != nil {
			return nil, err
		}
		written = append(written, path)
	}
	return written, nil
}

// header lists what a person can fill in. An id that the database hands out is
// left to it if the table has a natural key, and references then use that key.
func (s *Schema) header(ctx context.Context, name string) (header []string, err error) {
	t, err := s.describe(ctx, name)
	if err != nil {
		return nil, err
	}
	for _, column := range t.Columns {
		if column.Generated != "" || standIn(t, column.Name) != nil {
			continue
		}
		fields := []string{column.Name}
		if at := slices.IndexFunc(t.ForeignKeys, func(k catalog.ForeignKey) bool { return slices.Equal(k.Columns, fields) }); at >= 0 {
			key := t.ForeignKeys[at]
			parent, err := s.describe(ctx, key.Parent)
			if err != nil {
				return nil, err
			}
			if natural := standIn(parent, key.ParentColumns[0]); natural != nil {
				fields = referenceFields(key, natural)
			}
		}
		header = append(header, fields...)
	}
	for i, field := range header {
		if source.NeedsGuard([]byte(field)) {
			header[i] = "_" + field // It is no formula now, and still matches its column.
		}
	}
	return header, nil
}

// standIn returns the natural key that identifies a row in place of a column that the database fills, if there is one.
func standIn(t *catalog.Table, name string) []string {
	column, err := t.Column(name)
	if err != nil || !column.Identity && (column.Default == "" || column.ConstantDefault) {
		return nil
	}
	if !slices.ContainsFunc(t.Uniques, func(u catalog.Unique) bool { return u.Primary && slices.Equal(u.Columns, []string{name}) }) {
		return nil
	}
	for _, key := range naturalKeys(t, name) {
		// A key that holds another id is no more natural than this one.
		holdsID := slices.ContainsFunc(t.ForeignKeys, func(k catalog.ForeignKey) bool {
			return slices.Contains(key.Columns, k.Columns[0])
		})
		if !holdsID && coversNewRows(key) {
			return key.Columns
		}
	}
	return nil
}

// referenceFields names a natural key's fields as matchKey expects them.
func referenceFields(key catalog.ForeignKey, natural []string) (fields []string) {
	for _, column := range natural {
		if prefix := role(key) + "_"; key.Parent == key.Table || !strings.HasPrefix(column, prefix) {
			column = prefix + column
		}
		fields = append(fields, column)
	}
	return fields
}

// liveRows matches the server's text of the usual predicates that set deleted rows aside.
var liveRows = regexp.MustCompile(`^\((\w+ IS (NOT )?NULL|NOT \w+)\)$`)

// coversNewRows tells a key of all live rows from one of a few, such as each customer's main address.
func coversNewRows(key catalog.Unique) bool {
	return key.Predicate == "" || liveRows.MatchString(key.Predicate)
}
