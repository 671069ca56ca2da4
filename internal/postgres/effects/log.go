package effects

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/postgres/catalog"
)

// Log says whether a row trigger does no more than add rows to other tables, as an audit trigger does, and reads none.
type Log int

// The values of Log.
const (
	// NoLog is for any other effect.
	NoLog Log = iota
	// UnorderedLog ends with the same rows in whatever order the trigger fires.
	UnorderedLog
	// OrderedLog shows that order, as by a serial column or by which of two equal values is refused.
	OrderedLog
)

// Sight is the effect's Reach, if its log does not count as a table that it reaches.
func (e Effect) Sight() Reach {
	switch e.Log {
	case UnorderedLog:
		return RowOnly
	case OrderedLog:
		return Draws
	default:
		return e.Reach
	}
}

// logsSQL is given the bare names of some tables, and the table that the trigger is on.
// It returns the tables, and whether a key of theirs could tell the order of their rows.
const logsSQL = `
	SELECT array_agg(c.oid), coalesce(bool_or(
	       EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisunique) OR
	       EXISTS (SELECT FROM pg_constraint JOIN pg_class parent ON parent.oid = confrelid
	               WHERE conrelid = c.oid AND (confrelid = $2 OR parent.relname = ANY ($1::text[]::name[])))), false)
	FROM pg_class c WHERE relname = ANY ($1::text[]::name[]) AND relkind IN ('r', 'p')`

// sharesSequenceSQL says whether a default of a table draws from a sequence that may serve other tables too.
const sharesSequenceSQL = `
	WITH draws AS (
		SELECT adrelid AS drawer, seqrelid FROM pg_attrdef
		JOIN pg_depend ON (classid, objid, refclassid) = ('pg_attrdef'::regclass, pg_attrdef.oid, 'pg_class'::regclass)
		JOIN pg_sequence ON seqrelid = refobjid
		WHERE NOT (SELECT relispartition FROM pg_class WHERE oid = adrelid))
	SELECT EXISTS (
		SELECT FROM draws own WHERE drawer = $1 AND (
			EXISTS (SELECT FROM draws WHERE seqrelid = own.seqrelid AND drawer <> $1) OR
			NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, refobjid, deptype) = ('pg_class'::regclass, seqrelid, $1, 'a'))))`

// logOf judges an effect whose Reach does not yet count its inserts.
func logOf(ctx context.Context, tx pgx.Tx, table *catalog.Table, e Effect) (Log, error) {
	if e.Kind != Trigger || e.Reach == Anything || e.Diverts || e.Searches || len(e.Inserts) == 0 {
		return NoLog, nil
	}
	var logs []uint32
	var keyed bool
	if err := tx.QueryRow(ctx, logsSQL, e.Inserts, table.OID).Scan(&logs, &keyed); err != nil {
		return NoLog, err
	}
	ordered := keyed || e.Reach == Draws
	for _, log := range logs {
		all, err := list(ctx, tx, log, nil)
		if err != nil {
			return NoLog, err
		}
		all = all.On(Insert)
		if slices.ContainsFunc(all, func(own Effect) bool { return own.withInserts() == Anything || own.Kind == DeferredTrigger }) {
			return NoLog, nil
		}
		ordered = ordered || len(all.Reaching(Draws))+len(all.OfKind(Conflict)) > 0
	}
	if !ordered {
		return UnorderedLog, nil
	}
	// In one statement all rows draw their own numbers before the first AFTER trigger draws its.
	var shares bool
	if err := tx.QueryRow(ctx, sharesSequenceSQL, table.OID).Scan(&shares); err != nil || shares {
		return NoLog, err
	}
	return OrderedLog, nil
}
