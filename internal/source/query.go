package source

import (
	"cmp"
	"context"
	"os"
	"time"

	"longshore.dev/longshore/internal/source/database"
	"longshore.dev/longshore/internal/source/place"
	"longshore.dev/longshore/internal/value"
)

// DatabaseLayout is the part of a Layout that only the rows of a table or a query have.
type DatabaseLayout struct {
	// Key is the fields of a table's primary key. They name a row, since its line means nothing to a person.
	Key []string `json:"key,omitempty"`
	// Origins says what each field was on another server.
	Origins map[string]value.Origin `json:"-"`
}

// runQuery makes a file of the rows of source.query or source.table.
func (o *Options) runQuery(ctx context.Context) (Files, error) {
	request := database.Request{Place: o.Spec.Place, SecretDir: o.CredentialsDir, Target: o.Query, Scratch: o.Scratch}
	if o.History != nil {
		request.Known = o.History.HasRead
	}
	layout := new(DatabaseLayout)
	entry := &place.Entry{Name: cmp.Or(o.Spec.Table, "query"), Modified: time.Now()}
	f, err := o.keep(entry, func(out *os.File) error {
		saved, err := request.Save(ctx, out)
		*layout = DatabaseLayout(saved)
		return err
	})
	if err != nil {
		return nil, err
	}
	f.database = layout
	return Files{f}, nil
}

func (o *opener) openQuery() error {
	scanner, fields, err := database.NewScanner(o.in.whole())
	if err != nil {
		return err
	}
	o.scanner = scanner
	o.layout = Layout{Format: CSV, Encoding: "utf-8", Delimiter: ",", Quote: `"`, Database: o.file.database}
	return o.setFields(fields, nil)
}
