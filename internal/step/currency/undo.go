package currency

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/postgres/catalog"
)

// Reversal is what an undo did to the rows that one entry of `tables` had converted.
type Reversal struct {
	Table, From, To string
	// Restored rows have their old values again, and Removed ones were rounding lines.
	Restored, Removed int64
	// Changed rows no longer held their new values, or their header did not, or were rounding lines in use.
	// They are left, and still count as converted.
	Changed int64
	// Gone rows were deleted, or have another key.
	Gone int64
	// Doubt, if set, names the amounts that the table's triggers keep and that may not have come back.
	Doubt string
}

// Reversible lists the conversions of a step that an undo would reverse, oldest first.
func Reversible(ctx context.Context, tx pgx.Tx, name ledger.Name) ([]*ledger.Conversion, error) {
	conversions, err := ledger.ConversionsOf(ctx, tx, name)
	return slices.DeleteFunc(conversions, func(c *ledger.Conversion) bool {
		return !slices.ContainsFunc(c.Records, func(r *ledger.Record) bool { return !r.Newcomers })
	}), err
}

// Undoing reverses conversions, newest first. Other work may be undone between them. Call Finish after the last.
type Undoing struct {
	// DB is within the one transaction of the undo.
	DB *postgres.DB
	// reversed keep their rows until Finish, so that an earlier conversion does not take those for newcomers.
	reversed []*record
	// rebuilt says that some table's indexes were set aside.
	rebuilt bool
}

// Reverse reverses one conversion.
func (u *Undoing) Reverse(ctx context.Context, conversion *ledger.Conversion) (reversals []Reversal, err error) {
	err = transact(ctx, u.DB, func(tx pgx.Tx) (err error) {
		reversals, err = u.reverse(ctx, tx, conversion)
		return err
	})
	if conversion.State == ledger.HalfDone && postgres.IsRowError(err) {
		err = fmt.Errorf("%w. The tables are still closed to other writers: "+
			"disable the trigger or drop the constraint that refuses the old values, and undo again", err)
	}
	return reversals, err
}

// Finish drops the records of the rows that were restored.
func (u *Undoing) Finish(ctx context.Context, tx pgx.Tx) error {
	for _, r := range u.reversed {
		if err := keepSetAside(ctx, tx, r); err != nil {
			return err
		}
	}
	if u.rebuilt {
		return bypass.SpareDumps(ctx, tx)
	}
	return nil
}

func (u *Undoing) reverse(ctx context.Context, tx pgx.Tx, conversion *ledger.Conversion) ([]Reversal, error) {
	state, err := conversion.Hold(ctx, tx, true)
	if err != nil {
		return nil, err
	}
	if state == ledger.Undone && conversion.State != ledger.Undone {
		return nil, fault.New(fault.Refused, "another undo has just reversed this conversion")
	}
	facts, err := catalog.ReadFacts(ctx, tx, tablesOf(conversion)...)
	if err != nil {
		return nil, err
	}
	records, err := openRecords(ctx, tx, conversion)
	if err != nil {
		return nil, err
	}
	if err := lockOutWriters(ctx, tx, records, facts); err != nil {
		return nil, err
	}
	// With currencyFrom, the rows added since show only once their headers are back.
	noteAll := func(byHeader bool) error {
		for _, r := range records {
			if state == ledger.Undone || byHeader != (r.CurrencyFrom != "") {
				continue
			}
			if err := noteNewcomers(ctx, tx, conversion, r); err != nil {
				return err
			}
		}
		return nil
	}
	if err := noteAll(false); err != nil {
		return nil, err
	}
	reversals, err := setAsideLeft(ctx, tx, records, state == ledger.HalfDone, conversion.To)
	if err != nil {
		return nil, err
	}
	if err := noteKept(ctx, tx, records); err != nil {
		return nil, err
	}
	if err := refuseAdded(ctx, tx, records, func() error { return u.writeBack(ctx, tx, records, reversals, state) }); err != nil {
		return nil, err
	}
	if err := dropUnchanged(ctx, tx, records); err != nil {
		return nil, err
	}
	for i, r := range records {
		reversals[i].Doubt = r.doubt()
	}
	if err := noteAll(true); err != nil {
		return nil, err
	}
	if _, _, err := gather(ctx, u.DB.Within(tx), records); err != nil {
		return nil, err
	}
	if err := conversion.SetState(ctx, tx, ledger.Undone); err != nil {
		return nil, err
	}
	if err := dropFence(ctx, tx, conversion); err != nil {
		return nil, err
	}
	u.reversed = append(u.reversed, records...)
	return reversals, nil
}

// writeBack does all the writes of an undo.
func (u *Undoing) writeBack(ctx context.Context, tx pgx.Tx, records []*record, reversals []Reversal, state ledger.ConversionState) error {
	left, err := recordLeft(ctx, tx, records, reversals)
	if err != nil {
		return err
	}
	for i, r := range records {
		if reversals[i].Removed, err = r.removeLines(ctx, tx); err != nil {
			return err
		}
	}
	// A half-done conversion has had its rehearsal. One that leaves rows says so, and may leave two currencies.
	if state != ledger.HalfDone {
		leavesRows := slices.ContainsFunc(reversals, func(r Reversal) bool { return r.Changed > 0 })
		if err := (rehearsal{records: records, from: newSide, isStrict: !leavesRows}).run(ctx, tx); err != nil {
			return err
		}
	}
	if err := u.restore(ctx, tx, records, reversals); err != nil {
		return err
	}
	if _, err := putRight(ctx, tx, slices.Concat(records, left), oldSide); err != nil {
		return err
	}
	return dropLeft(ctx, tx, left)
}

// restore writes the old values, and counts the rows that get them.
func (u *Undoing) restore(ctx context.Context, tx pgx.Tx, records []*record, reversals []Reversal) (err error) {
	converted := func(r *record) string { return r.match(newSide) + " AND NOT " + r.holdsExactly(oldSide) }
	// A trigger may restore a header before its own turn, so the rows are then counted first.
	countsFirst := !undisturbed(records)
	if countsFirst {
		for i, r := range records {
			reversals[i].Restored, err = countRows(ctx, tx, r.Values()+" r JOIN "+r.table.Name+" t ON "+converted(r))
			if err != nil {
				return err
			}
		}
	}
	setAside, err := massUpdate(ctx, tx, records, func(r *record) error {
		written, err := r.write(ctx, tx, oldSide, converted(r))
		if !countsFirst {
			reversals[slices.Index(records, r)].Restored = written
		}
		return err
	})
	u.rebuilt = u.rebuilt || len(setAside) > 0
	return err
}

// setAsideLeft sets aside the rows that an undo leaves. Every table is judged before any is written, since a trigger on one may change another.
func setAsideLeft(ctx context.Context, tx pgx.Tx, records []*record, isHalfDone bool, to string) ([]Reversal, error) {
	reversals := make([]Reversal, len(records))
	for i, r := range records {
		fenced, err := isFenced(ctx, tx, r)
		if err != nil {
			return nil, err
		}
		restoreAll := isHalfDone && fenced && movedByTriggers(r, records)
		reversals[i] = Reversal{Table: r.table.Name, From: r.From, To: to}
		if err := r.setAsideChanged(ctx, tx, restoreAll, &reversals[i]); err != nil {
			return nil, err
		}
		inUse, err := r.leaveLinesInUse(ctx, tx)
		if err != nil {
			return nil, err
		}
		reversals[i].Changed += inUse
	}
	leaving := slices.DeleteFunc(slices.Clone(records), func(r *record) bool { return reversals[slices.Index(records, r)].Changed == 0 })
	for i, r := range records {
		left, err := leaveWithHeaders(ctx, tx, r, records, leaving, to)
		if err != nil {
			return nil, err
		}
		reversals[i].Changed += left
	}
	return reversals, nil
}

// tablesOf lists the names under which a conversion's tables may be found.
func tablesOf(conversion *ledger.Conversion) (tables []string) {
	for _, record := range conversion.Records {
		tables = append(tables, record.Table, cmp.Or(record.Renamed, record.Table))
	}
	return slices.Compact(tables)
}

// keepSetAside leaves in the record only the rows that were not restored. With none, it forgets the record.
func keepSetAside(ctx context.Context, tx pgx.Tx, r *record) error {
	if _, err := tx.Exec(ctx, "DELETE FROM "+r.Values()); err != nil {
		return err
	}
	kept, err := execute(ctx, tx, "INSERT INTO "+r.Values()+" TABLE "+r.changed())
	if err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, "DROP TABLE "+r.changed()); err != nil || kept > 0 {
		return err
	}
	return r.Forget(ctx, tx)
}

// convertedTable finds a record's table under its name or, if it was renamed, its new one. It is nil if the table was dropped.
func convertedTable(ctx context.Context, tx pgx.Tx, record *ledger.Record) (*catalog.Table, error) {
	for _, name := range []string{record.Table, record.Renamed} {
		if name == "" {
			continue
		}
		if table, err := describeTable(ctx, tx, name); err == nil || fault.Of(err).Reason != fault.TableNotFound {
			return table, err
		}
	}
	return nil, nil
}

// changed names the table that keeps, during an undo, the rows that it will leave.
func (r *record) changed() string { return r.Values() + "_changed" }

// setAside takes the rows at these places out of the record, so that the undo leaves them.
func (r *record) setAside(ctx context.Context, tx pgx.Tx, places []pgtype.TID) (rows int64, _ error) {
	moved, err := tx.Exec(ctx, fmt.Sprintf("WITH moved AS (DELETE FROM %s WHERE ctid = ANY ($1) RETURNING *) INSERT INTO %s TABLE moved",
		r.Values(), r.changed()), places)
	return moved.RowsAffected(), err
}

// setAsideChanged takes out of the record the rows that are not to be restored.
// restoreAll says that every change was the conversion's own.
func (r *record) setAsideChanged(ctx context.Context, tx pgx.Tx, restoreAll bool, reversal *Reversal) error {
	if _, err := tx.Exec(ctx, fmt.Sprintf("CREATE TABLE %s (LIKE %s)", r.changed(), r.Values())); err != nil {
		return err
	}
	exists := func(condition string) string {
		return "EXISTS (SELECT FROM " + r.table.Name + " t WHERE " + condition + ")"
	}
	// A row that has its old values already stays in the record, so that it is put right if a trigger moves it.
	ours := fmt.Sprintf("%s AND (%s OR %s AND %s)", r.match(newSide), r.holds(newSide), r.original(), r.holds(oldSide))
	if restoreAll {
		ours = r.sameKey()
	}
	changed := exists(r.match(newSide) + " AND NOT " + r.holds(oldSide))
	gone := "NOT " + exists(r.sameKey())
	// A row may have gone with a partition that was detached, where it is still converted.
	detached := fmt.Sprintf("%t AND %s AND %s", r.table.Kind == catalog.Partitioned, gone, r.original())
	return tx.QueryRow(ctx, fmt.Sprintf(`
		WITH others AS (DELETE FROM %s r WHERE NOT %s RETURNING *),
		kept AS (INSERT INTO %s SELECT * FROM others r WHERE %s UNION ALL SELECT * FROM others r WHERE %s)
		SELECT (SELECT count(*) FROM others r WHERE %s), (SELECT count(*) FROM others r WHERE %s)`,
		r.Values(), exists(ours), r.changed(), changed, detached, changed, gone),
	).Scan(&reversal.Changed, &reversal.Gone)
}

// removeLines deletes the rounding lines, from the table and from the record.
func (r *record) removeLines(ctx context.Context, tx pgx.Tx) (removed int64, err error) {
	if !r.AddsLines {
		return 0, nil
	}
	var due int64
	if err := tx.QueryRow(ctx, fmt.Sprintf(`
		WITH lines AS (DELETE FROM %s WHERE added RETURNING *),
		removed AS (DELETE FROM %s t USING lines r WHERE %s RETURNING 1)
		SELECT (SELECT count(*) FROM lines), (SELECT count(*) FROM removed)`,
		r.Values(), r.table.Name, r.match(newSide))).Scan(&due, &removed); err != nil {
		return 0, fmt.Errorf("removing rounding lines from %s: %w", r.table.Name, err)
	}
	if due != removed {
		return 0, fault.New(reasonUnverified, "%s: a trigger kept a rounding line from being removed", r.table.Name)
	}
	return removed, nil
}

// openRecords finds a conversion's tables, and forgets the records of those that were dropped.
func openRecords(ctx context.Context, tx pgx.Tx, conversion *ledger.Conversion) (records []*record, err error) {
	for _, stored := range conversion.Records {
		if stored.Newcomers {
			continue
		}
		table, err := convertedTable(ctx, tx, stored)
		if err != nil {
			return nil, err
		}
		if table == nil {
			if err := stored.Forget(ctx, tx); err != nil {
				return nil, err
			}
			continue
		}
		r, err := openRecord(stored, table)
		if err != nil {
			return nil, err
		}
		records = append(records, &r)
	}
	return records, nil
}
