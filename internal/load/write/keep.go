package write

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/load/assemble"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/oldrows"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/rowsql"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/dependants"
)

// keeping records, for keepOldValues, what one call of send writes. Where nothing is kept it is nil, and its methods do nothing.
type keeping struct {
	*Writer
	tx     pgx.Tx
	record *oldrows.Write
}

// beginKeeping keeps the old values of all that the statements are about to change.
func (w *Writer) beginKeeping(ctx context.Context, tx pgx.Tx, statements []statement) (*keeping, error) {
	if w.Keeper == nil {
		return nil, nil
	}
	k := &keeping{Writer: w, tx: tx}
	target := oldrows.Target{Table: w.Plan.Table, Key: w.Plan.Key.Names(), DisabledTriggers: w.Triggers.Disabled(), Observed: w.Strategy.Observed}
	byOp := map[row.Op]*dependants.Change{}
	for _, s := range statements {
		if s.action != row.Updates && s.action != row.Removes {
			continue
		}
		op := s.List[0].Op
		if byOp[op] == nil {
			byOp[op] = changeBy(s)
		}
		for _, merged := range row.Where(s.List, func(r *row.Row) bool { return r.Op == row.Merge }) {
			at := parsePlace(merged.Stored.Survivor)
			target.Survivors.Add(at.Table, at.TID)
		}
		if s.mayMatchMore() {
			target.Unreported = byOp[op].Sets
		}
	}
	k.record = w.Keeper.Begin(tx, target)
	var update *oldrows.Update
	if len(byOp) == 1 {
		var err error
		if update, err = k.record.BeginUpdate(ctx, *slices.Collect(maps.Values(byOp))[0]); err != nil {
			return nil, err
		}
	}
	for i, s := range statements {
		switch {
		case s.verb() == "INSERT":
			statements[i].report = []string{"tableoid", "ctid"}
		case s.verb() == "UPDATE" && update != nil:
			statements[i].keeps = update
		case s.verb() == "UPDATE" && !s.mayMatchMore():
			statements[i].report = []string{"_t.tableoid", "_t.ctid"}
		}
	}
	if update != nil {
		return k, nil
	}
	return k, k.watch(ctx, statements, byOp)
}

// watch keeps the old values of the statements' stored rows, and of all that their change may reach.
func (k *keeping) watch(ctx context.Context, statements []statement, byOp map[row.Op]*dependants.Change) error {
	for _, s := range statements {
		if s.action != row.Updates && s.action != row.Removes {
			continue
		}
		if err := k.addStored(ctx, &byOp[s.List[0].Op].Rows, s); err != nil {
			return err
		}
	}
	var changes []dependants.Change
	for _, op := range slices.Sorted(maps.Keys(byOp)) {
		changes = append(changes, *byOp[op])
	}
	if err := k.record.Watch(ctx, changes); err != nil {
		return err
	}
	return k.watchParents(ctx, statements)
}

// mayMatchMore reports whether the statement may write more stored rows than those that its rows were decided on.
func (s statement) mayMatchMore() bool {
	return s.List[0].Op == row.Missing && !s.pinned && (!s.Plan.Key.Unique || !s.Plan.Key.Guards(s.List[0]))
}

// changeBy says what a statement does to stored rows.
func changeBy(s statement) *dependants.Change {
	plan := s.Plan
	if s.verb() == "DELETE" {
		return new(mapping.Removal(plan, s.List[0].Op))
	}
	change := new(dependants.Change)
	for _, column := range plan.Table.Columns {
		overwrites := s.List[0].Op != row.Missing && mapping.MayOverwrite(plan, column.Name)
		if overwrites || plan.MayAlter(column) || column.Generated != "" {
			change.Sets = append(change.Sets, column.Name)
		}
	}
	if s.List[0].Op == row.Missing {
		for name := range plan.Spec.MissingRows.Set {
			if column, err := plan.Table.Column(name); err == nil {
				change.Sets = append(change.Sets, column.Name)
			}
		}
	}
	return change
}

// addStored adds the places of a statement's stored rows.
func (k *keeping) addStored(ctx context.Context, places *dependants.Places, s statement) error {
	if s.mayMatchMore() {
		match := s.match()
		sql := fmt.Sprintf("SELECT _t.tableoid, _t.ctid FROM %s AS _t WHERE EXISTS (SELECT FROM %s WHERE %s) FOR UPDATE OF _t",
			s.Plan.Table.Name, s.From(), match)
		return k.query(ctx, s.Statement(sql), func(at oldrows.Place) { places.Add(at.Table, at.TID) })
	}
	for _, at := range s.places() {
		places.Add(at.Table, at.TID)
	}
	return nil
}

// places returns where the stored rows are on which the statement's rows were decided.
func (s statement) places() []oldrows.Place {
	places := make([]oldrows.Place, len(s.List))
	for i, r := range s.List {
		places[i] = parsePlace(r.Stored.Place)
	}
	return places
}

// parsePlace reads a row.Stored.Place.
func parsePlace(place string) oldrows.Place {
	table, rest, _ := strings.Cut(place, " ")
	tid, _, _ := strings.Cut(rest, " ")
	return oldrows.ParsePlace(table, tid)
}

// query runs a statement that returns places.
func (k *keeping) query(ctx context.Context, statement postgres.Statement, each func(oldrows.Place)) error {
	statement.KeepsAll = true
	results, err := postgres.ExecAll(ctx, k.tx, statement)
	if err != nil {
		return err
	}
	for _, values := range results[0].All {
		each(oldrows.ParsePlace(string(values[0]), string(values[1])))
	}
	return nil
}

// watchParents keeps the old values of the rows that the written ones refer to, where a trigger is seen to update their table.
// The trigger that keeps an order's total would put the total back, but not the time of the order's last change.
func (k *keeping) watchParents(ctx context.Context, statements []statement) error {
	if !k.Strategy.Observed {
		return nil
	}
	for _, key := range oldrows.KeysToChangedParents(k.Plan.Table, k.Triggers.Effects) {
		parents := map[oldrows.Place]bool{}
		var places dependants.Places
		for _, query := range parentQueries(key, statements) {
			err := k.query(ctx, query, func(at oldrows.Place) {
				if !parents[at] {
					parents[at] = true
					places.Add(at.Table, at.TID)
				}
			})
			if err != nil {
				return err
			}
		}
		if err := k.record.WatchByTrigger(ctx, key.Parent, places); err != nil {
			return err
		}
	}
	return nil
}

// parentQueries lock the rows to which the statements' rows refer by a key, before or after they are written.
func parentQueries(key catalog.ForeignKey, statements []statement) (queries []postgres.Statement) {
	if len(statements) == 0 {
		return nil
	}
	plan := statements[0].Plan
	var written []*row.Row
	for _, s := range statements {
		written = append(written, s.List...)
	}
	lock := func(u *rowsql.Rows, from, condition string) {
		queries = append(queries, u.Statement(fmt.Sprintf(
			"SELECT _p.tableoid, _p.ctid FROM %s _p WHERE EXISTS (SELECT FROM %s%s WHERE %s) FOR NO KEY UPDATE OF _p",
			key.ParentFrom(), u.From(), from, condition)))
	}
	for _, alike := range rowsql.Groups(plan, row.Where(written, func(r *row.Row) bool { return r.Stored.Rows > 0 })) {
		u := rowsql.New(plan, alike)
		lock(u, ", "+plan.Table.Name+" _t", u.AsLocked()+" AND "+key.Refers("_t", "_p"))
	}
	for _, alike := range rowsql.Groups(plan, row.Where(written, func(r *row.Row) bool { return !r.Op.Removes() })) {
		u := rowsql.New(plan, alike)
		var conditions []string
		for i, name := range key.Columns {
			if column, _ := plan.Table.Column(name); u.Supplies(plan.Slot(column)) {
				conditions = append(conditions, key.Equality.Of(i, "_p."+postgres.Ident(key.ParentColumns[i]), u.Value(plan.Slot(column))))
			}
		}
		if len(conditions) == len(key.Columns) {
			lock(u, "", strings.Join(conditions, " AND "))
		}
	}
	return queries
}

// noteReports takes the reports off the rows that a statement returned, and returns what is left of them.
func (k *keeping) noteReports(s statement, returned [][][]byte) [][][]byte {
	if s.report == nil {
		return returned
	}
	for i, values := range returned {
		rest := len(values) - len(s.report)
		at := oldrows.PlaceOf(values[rest], values[rest+1])
		if number, err := strconv.Atoi(string(values[0])); err == nil {
			k.record.Moved(parsePlace(s.List[number].Stored.Place), at)
		} else {
			k.record.Inserted(at)
		}
		returned[i] = values[:rest]
	}
	return returned
}

// noteDiverted looks for a new row that a trigger has stored by itself, as in a table that inherits from the target.
func (k *keeping) noteDiverted(ctx context.Context, s statement) error {
	if k == nil || s.action != row.Inserts {
		return nil
	}
	var found []oldrows.Place
	if len(k.Plan.Key.Slots) > 0 && !k.Plan.Key.IsNew(s.List[0]) {
		u := rowsql.New(k.Plan, s.List)
		match := u.ByKey()
		sql := fmt.Sprintf("SELECT _t.tableoid, _t.ctid FROM %s AS _t, %s WHERE %s AND age(_t.xmin) <= 0", k.Plan.Table.Name, u.From(), match)
		if err := k.query(ctx, u.Statement(sql), func(at oldrows.Place) { found = append(found, at) }); err != nil {
			return err
		}
	}
	if len(found) == 1 && !isElsewhere(s.List[0]) {
		k.record.Inserted(found[0])
	} else {
		k.record.WentElsewhere()
	}
	return nil
}

func (k *keeping) mayCopy() bool { return k == nil || k.record.MayCopy() }

// copying calls copyIn, which adds so many rows.
func (k *keeping) copying(ctx context.Context, rows int, copyIn func() error) error {
	if k == nil {
		return copyIn()
	}
	return k.record.Copy(ctx, rows, copyIn)
}

func (k *keeping) end(ctx context.Context) error {
	if k == nil {
		return nil
	}
	return k.record.End(ctx)
}

// keepingCreated has a batch's lookups record the rows that they create.
func (w *Writer) keepingCreated(batch *assemble.Batch) *assemble.Batch {
	if w.Keeper == nil {
		return batch
	}
	batch.Insert = func(ctx context.Context, db *postgres.DB, table *catalog.Table, insert postgres.Statement) error {
		return db.Tx(ctx, func(tx pgx.Tx) error {
			k := &keeping{Writer: w, tx: tx, record: w.Keeper.Begin(tx, oldrows.Target{Table: table})}
			insert.SQL += " RETURNING tableoid, ctid"
			if err := k.query(ctx, insert, k.record.Inserted); err != nil {
				return err
			}
			return k.end(ctx)
		})
	}
	return batch
}
