package currency

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/effects"
)

// A derived number is one that triggers work out and that no record has, such as an ignored total of a header's lines and its freight.
// Tables are written one after another, so a trigger may work it out from two currencies.
// The triggers' text only says where to look. What they do is found by trying.

// A place is a column of a table.
type place struct{ Table, Column string }

// A reach is what the update triggers of a record's table may change.
type reach struct {
	places []place
	// deferred names those of the triggers that wait for the commit.
	deferred []string
}

// findReach lists the numbers that may be derived from the source. For dynamic SQL it looks in the other listed tables.
func findReach(ctx context.Context, tx pgx.Tx, source *record, records []*record) (found reach, _ error) {
	if source.Rows == 0 || !source.hasSideEffects() {
		return found, nil
	}
	all, err := effects.Read(ctx, tx, source.table, nil)
	if err != nil {
		return found, err
	}
	var others []uint32
	listed, hasCents := listedPlaces(records)
	for _, r := range records {
		if r.Rows > 0 && r.table.OID != source.table.OID {
			others = append(others, r.table.OID)
		}
	}
	for _, effect := range all.On(effects.Update) {
		if len(others) == 0 && !slices.Contains(effect.Changes, source.table.BareName) {
			continue
		}
		rows, _ := tx.Query(ctx, `
			SELECT `+catalog.QualifiedName("c.oid")+`, attname::text
			FROM pg_class c JOIN pg_attribute ON attrelid = c.oid JOIN pg_type ON pg_type.oid = atttypid
			WHERE (relname = ANY ($1::text[]::name[]) AND attname = ANY ($2::text[]::name[]) OR $3 AND c.oid = ANY ($4::oid[]))
			  AND relkind IN ('r', 'p') AND NOT relispartition AND relpersistence <> 't' AND attnum > 0 AND attgenerated = ''
			  AND typcategory = 'N'
			  AND ($5 OR coalesce(nullif(typbasetype, 0), atttypid) <> ALL ('{int2,int4,int8}'::regtype[]))
			  AND has_schema_privilege(relnamespace, 'USAGE') AND has_column_privilege(c.oid, attnum, 'SELECT')
			  AND NOT row_security_active(c.oid)`,
			effect.Changes, effect.Sets, effect.Opaque, others, hasCents)
		places, err := pgx.CollectRows(rows, pgx.RowToStructByPos[place])
		if err != nil {
			return found, err
		}
		places = slices.DeleteFunc(places, func(p place) bool { return slices.Contains(listed, p) })
		found.places = append(found.places, places...)
		if len(places) > 0 && effect.Kind == effects.DeferredTrigger {
			found.deferred = append(found.deferred, effect.Name)
		}
	}
	return found, nil
}

// listedPlaces returns the columns that the records write, and whether any of them is an integer.
func listedPlaces(records []*record) (listed []place, hasCents bool) {
	for _, r := range records {
		listed = append(listed, placesOf(r.table, r.columns)...)
		hasCents = hasCents || slices.ContainsFunc(r.columns, isInteger)
	}
	return listed, hasCents
}

func placesOf(table *catalog.Table, columns []*catalog.Column) (places []place) {
	for _, column := range columns {
		places = append(places, place{table.Name, column.Name})
	}
	return places
}

// changedBy runs work, and returns the places whose values it has changed.
func changedBy(ctx context.Context, tx pgx.Tx, places []place, work func() error) ([]place, error) {
	before, err := checksums(ctx, tx, places)
	if err != nil {
		return nil, err
	}
	if err := work(); err != nil {
		return nil, err
	}
	after, err := checksums(ctx, tx, places)
	return slices.DeleteFunc(slices.Clone(places), func(p place) bool { return before[p] == after[p] }), err
}

func checksums(ctx context.Context, tx pgx.Tx, places []place) (map[place]string, error) {
	sums := map[place]string{}
	for _, p := range places {
		if _, isKnown := sums[p]; isKnown {
			continue
		}
		sum, err := checksum(ctx, tx, p)
		if err != nil {
			return nil, err
		}
		sums[p] = sum
	}
	return sums, nil
}

// unreadable is the checksum of a column that is gone, or that the role cannot read in full.
const unreadable = "unreadable"

// checksum ties each value to its row's key, so it shows two rows that trade values.
// It leaves out those parts of the key whose text may depend on a setting, such as dates.
func checksum(ctx context.Context, tx pgx.Tx, p place) (sum string, _ error) {
	err := postgres.Savepoint(ctx, tx, func() error {
		var key string
		err := tx.QueryRow(ctx, `
			SELECT concat(string_agg(quote_ident(attname), ', ' ORDER BY attname))
			FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey) JOIN pg_type ON pg_type.oid = atttypid
			WHERE indrelid = $1::text::regclass AND indisprimary AND typcategory IN ('N', 'S', 'U')
			  AND has_column_privilege(attrelid, attnum, 'SELECT')`, p.Table).Scan(&key)
		if err != nil {
			return err
		}
		return tx.QueryRow(ctx, fmt.Sprintf("SELECT concat(sum(hashtextextended(%s::text || ROW(%s)::text, 0))) FROM %s",
			postgres.Ident(p.Column), key, p.Table)).Scan(&sum)
	})
	// Class 42 has the unknown names and the denied rights, and 3F the unknown schema.
	if code := postgres.Code(err); strings.HasPrefix(code, "42") || strings.HasPrefix(code, "3F") {
		return unreadable, nil
	}
	return sum, err
}

// amountColumns are the record's columns without its label.
func (r *record) amountColumns() []*catalog.Column {
	if r.Labelled {
		return r.columns[:len(r.columns)-1]
	}
	return r.columns
}

// writeAmounts gives one side's amounts to rows that name the currency of side at. The label stays, since a foreign key may hold it.
func (r *record) writeAmounts(ctx context.Context, tx pgx.Tx, values, at side) error {
	amounts := *r
	amounts.columns = r.amountColumns()
	_, err := amounts.write(ctx, tx, values, r.match(at)+" AND "+r.original()+" AND NOT "+amounts.holds(values))
	return err
}

// rederive has triggers work their numbers out again, once every record holds its values.
func rederive(ctx context.Context, tx pgx.Tx, v verifier) error {
	v.readings = slices.Clone(v.readings) // What is corrected here was not changed by the conversion's own writes.
	for _, source := range v.records {
		if !source.Derives {
			continue
		}
		if err := rederiveFrom(ctx, tx, source, v); err != nil {
			return fmt.Errorf("having the triggers of %s work out their numbers again: %w", source.table.Name, err)
		}
	}
	return nil
}

// rederiveFrom takes the source's amounts back and forth, since a trigger may pass over a write that changes nothing.
// If no derived number is the better for it, that is rolled back, and leaves nothing in an audit table.
func rederiveFrom(ctx context.Context, tx pgx.Tx, source *record, v verifier) error {
	found, err := findReach(ctx, tx, source, v.records)
	if err != nil || len(found.places) == 0 {
		return err
	}
	attempt, err := tx.Begin(ctx)
	if err != nil {
		return err
	}
	changed, err := changedBy(ctx, tx, found.places, func() error {
		for _, amounts := range []side{v.values.other(), v.values} {
			if err := source.writeAmounts(ctx, tx, amounts, v.values); err != nil {
				return err
			}
		}
		return v.verify(ctx, tx)
	})
	if err != nil || len(changed) == 0 {
		return cmp.Or(err, attempt.Rollback(ctx))
	}
	return attempt.Commit(ctx)
}

// settle runs the triggers of the reach that wait for the commit.
func (r reach) settle(ctx context.Context, tx pgx.Tx) error {
	statements, err := settling(ctx, tx, r.deferred)
	if err != nil {
		return err
	}
	_, err = postgres.ExecAll(ctx, tx, statements...)
	return err
}
