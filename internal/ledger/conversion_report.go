package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// ConversionReport is what an auditor asks of a conversion. It holds row
// values, so it stays in the ledger and on the command line.
type ConversionReport struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Rate says in words how amounts were converted.
	Rate     string    `json:"rate"`
	Totals   []Total   `json:"totals,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	// Further names the tables whose totals add to those of earlier conversions. Those of any other start anew.
	Further []string `json:"further,omitempty"`
	// Restated replaces the figures of earlier records, some of whose amounts were converted again. It counts only the others.
	Restated []Total `json:"restated,omitempty"`
}

// Total is the sum of a column over the converted rows. After is empty if they were not written.
type Total struct {
	Table  string `json:"table"`
	Where  string `json:"where,omitempty"`
	Column string `json:"column"`
	Rows   int64  `json:"rows"`
	Before string `json:"before"`
	After  string `json:"after,omitempty"`
	// Record is the ID of the record that holds the rows.
	Record int64 `json:"record,omitempty"`
}

// Finding is something that a conversion's checks found.
type Finding struct {
	Table string `json:"table"`
	// Kind is one word, such as MissingRate or RoundingDifference.
	Kind string `json:"kind"`
	// Message counts the cases and holds no values. Examples are the first few, with their values.
	Message  string   `json:"message"`
	Count    int64    `json:"count"`
	Examples []string `json:"examples,omitempty"`
}

// SaveJournal stores in tx the rounding journal that a query gives in source,
// which is another transaction during a trial. The query's columns are those of
// longshore.rounding_journal after run_id.
func (r *Run) SaveJournal(ctx context.Context, tx, source pgx.Tx, query string) error {
	if tx == source {
		_, err := tx.Exec(ctx, `INSERT INTO longshore.rounding_journal SELECT $1, * FROM (`+query+`) journal`, r.ID)
		return err
	}
	rows, _ := source.Query(ctx, `SELECT $1::bigint, * FROM (`+query+`) journal`, pgx.QueryResultFormats{pgx.TextFormatCode}, r.ID)
	defer rows.Close()
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"longshore", "rounding_journal"},
		[]string{"run_id", "table_name", "group_key", "largest_line", "total_before", "total_after", "difference"},
		pgx.CopyFromFunc(func() ([]any, error) {
			if !rows.Next() {
				return nil, rows.Err()
			}
			var values []any
			for _, text := range rows.RawValues() {
				values = append(values, string(text))
			}
			return values, nil
		}))
	return err
}
