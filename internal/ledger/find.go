package ledger

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
)

// NotFound is the reason of Find's fault where the ledger has no such resource.
const NotFound = "NotInLedger"

// String names a step or a resource for people.
func (n Name) String() string {
	text := n.Kind + " " + strings.TrimPrefix(n.Namespace+"/"+n.Name, "/")
	if n.Step != "" {
		text += " step " + n.Step
	}
	return text
}

// Find completes a name whose namespace or kind may be empty, if exactly one resource matches.
func (l *Ledger) Find(ctx context.Context, partial Name) (Name, error) {
	var found []Name
	err := l.db.Tx(ctx, func(tx pgx.Tx) (err error) {
		rows, _ := tx.Query(ctx, `
			SELECT DISTINCT namespace, kind, name, '' FROM longshore.step
			WHERE name = $1 AND $2 IN ('', namespace) AND lower($3) IN ('', lower(kind)) ORDER BY 1, 2`,
			partial.Name, partial.Namespace, partial.Kind)
		found, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Name])
		return err
	})
	switch {
	case err != nil:
		return Name{}, err
	case len(found) == 0:
		return Name{}, fault.New(NotFound, "nothing named %q has run on database %q",
			strings.TrimPrefix(partial.Namespace+"/"+partial.Name, "/"), l.db.Name)
	case len(found) == 1:
		return found[0], nil
	}
	names := make([]string, len(found))
	for i, name := range found {
		names[i] = name.String()
	}
	return Name{}, fault.New("AmbiguousName", "the ledger has %s: choose with --namespace or --kind", strings.Join(names, " and "))
}
