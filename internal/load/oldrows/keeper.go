// Package oldrows records what an import does to rows, for `longshore undo`: the values that each had, and a digest
// of those that it got. The server writes them to table longshore.old_rows, in the transaction that changes the rows.
package oldrows

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/ledger"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/dependants"
)

// Keeper keeps the old rows of one run, in any tables. Threads may share it.
type Keeper struct {
	// Run is the ID of the run, or 0 while it has none.
	Run int64
	// Members is set for an import of business objects.
	Members Members
	// DefersWrites says that a deferred trigger of one of the Members may change rows. Their writer calls RunDeferredOfObjects then.
	DefersWrites bool

	settings postgres.Settings
	// returnsOld says that the server's RETURNING can give a row as it was.
	returnsOld bool
	// conversions has each table's Layout.Conversion.
	conversions map[string]int64
	// scattered holds the names of the tables whose new rows do not come at the end.
	scattered sync.Map
	// settled is the ID of the last page that RunDeferredOfObjects has seen.
	settled atomic.Int64
	// awaitsEnd says that the run has checksums to take at its end.
	awaitsEnd bool
}

// NewKeeper returns a keeper for writes in transactions like db's.
func NewKeeper(ctx context.Context, db *postgres.DB) (*Keeper, error) {
	k := &Keeper{returnsOld: db.Version >= 180000}
	err := db.Tx(ctx, func(tx pgx.Tx) (err error) {
		if k.conversions, err = ledger.StandingConversions(ctx, tx); err != nil {
			return err
		}
		k.settings, err = db.Settings(ctx, tx)
		return err
	})
	if err != nil {
		return nil, err
	}
	if digits, _ := strconv.Atoi(k.settings["extra_float_digits"]); digits < 1 {
		return nil, fault.New(fault.InvalidSpec,
			"keepOldValues: extra_float_digits under 1 would round old values, so take it out of database.settings")
	}
	return k, nil
}

// Target is a table that an import writes itself.
type Target struct {
	Table *catalog.Table
	// Key is the import's, if it has one.
	Key              []string
	DisabledTriggers []string
	// Unreported is the columns that may be set in rows for which Write.Moved is not called.
	Unreported []string
	// Observed says that a trigger or a foreign key may change a row after its own statement has.
	Observed bool
	// Survivors are the rows that others are merged into, and so the new parents of what referred to those.
	Survivors dependants.Places
}

// Write is the record of some statements that belong together. It lives no longer than their savepoint.
type Write struct {
	*Keeper
	tx     pgx.Tx
	target Target
	schema dependants.Schema
	// pages lists the IDs of its pages, and watched those that wait to be told what became of their rows.
	pages   []int64
	watched []watched

	// moves has where each updated row is, by where it was.
	moves     map[spot]spot
	inserted  dependants.Places
	elsewhere int
}

type watched struct {
	shape Shape
	pages []int64
	sets  []string
}

// Begin starts the record of a write to a table.
func (k *Keeper) Begin(tx pgx.Tx, target Target) *Write {
	return &Write{Keeper: k, tx: tx, target: target, schema: dependants.Schema{}}
}

func (w *Write) shape(table *catalog.Table) (Shape, error) {
	isTarget := table.Name == w.target.Table.Name
	if table.HasChangeRules || table.HasRules && isTarget {
		return Shape{}, errRules(table)
	}
	shape := newShape(table, nil, w.settings)
	if isTarget {
		shape = newShape(table, w.target.Key, w.settings)
		shape.DisabledTriggers = w.target.DisabledTriggers
	}
	shape.Conversion = w.conversions[table.Name]
	shape.InsertRules = table.HasRules
	shape.objects = w.Members.objectsOf(table)
	return shape, nil
}

func errRules(table *catalog.Table) error {
	return fault.New(fault.Refused, "keepOldValues: %s has rules, which may write anything in place of a row", table.Name)
}

// Watch keeps the values of all the rows that changes are about to touch, and locks them.
func (w *Write) Watch(ctx context.Context, changes []dependants.Change) error {
	all, err := dependants.Reach(ctx, w.tx, w.schema, w.target.Table, changes)
	if err != nil || len(all) == 0 {
		return err
	}
	w.moves = make(map[spot]spot, len(all[0].Listed.TIDs))
	all[0].Sets = append(all[0].Sets, w.target.Unreported...)
	heirs, err := w.heirs(ctx, all[0].Listed)
	if err != nil {
		return err
	}
	for _, heir := range heirs {
		all = slices.Insert(all, 1, &dependants.Touched{Table: heir, Listed: all[0].Listed})
	}
	for _, touched := range all {
		if err := w.watch(ctx, touched, false); err != nil {
			return err
		}
	}
	for _, dependant := range all[1+len(heirs):] {
		if err := w.watchParentsOf(ctx, dependant); err != nil {
			return err
		}
	}
	return nil
}

// WatchByTrigger keeps the values of locked rows that only a trigger may write, and of the parents that their own triggers may.
// Call it after Watch.
func (w *Write) WatchByTrigger(ctx context.Context, table string, rows dependants.Places) error {
	described, err := w.schema.Describe(ctx, w.tx, table)
	if err != nil {
		return err
	}
	touched := &dependants.Touched{Table: described, Listed: rows}
	pages := len(w.pages)
	if err := w.watch(ctx, touched, true); err != nil || len(w.pages) == pages {
		return err
	}
	return w.watchParentsOf(ctx, touched)
}

// heirs returns the tables that inherit from the target, and hold some of these rows. They may have more columns.
func (w *Write) heirs(ctx context.Context, rows dependants.Places) (heirs []*catalog.Table, err error) {
	if !w.target.Table.HasChildren {
		return nil, nil
	}
	found, _ := w.tx.Query(ctx,
		`SELECT `+catalog.QualifiedName("heir")+` FROM unnest($1::oid[]) heir WHERE heir <> $2 GROUP BY heir ORDER BY heir`,
		rows.Tables, w.target.Table.OID)
	names, err := pgx.CollectRows(found, pgx.RowTo[string])
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		heir, err := w.schema.Describe(ctx, w.tx, name)
		if err != nil {
			return nil, err
		}
		heirs = append(heirs, heir)
	}
	return heirs, nil
}

// A page holds about pageBytes of old rows. Each row counts as rowBytes more than it has, which bounds their number.
const (
	pageBytes = 4 << 20
	rowBytes  = 200
)

// byPage groups a relation that has the column image, for the FROM of a query.
// The rows stay in the order in which they are written, by which an undo unwinds a chain of unique values.
func byPage(relation string) string {
	return fmt.Sprintf("(SELECT *, sum(octet_length(image) + %d) OVER (ROWS UNBOUNDED PRECEDING) / %d AS page FROM %s) numbered "+
		"GROUP BY page ORDER BY page", rowBytes, pageBytes, relation)
}

func (w *Write) watch(ctx context.Context, touched *dependants.Touched, byTrigger bool) error {
	shape, err := w.shape(touched.Table)
	if err != nil {
		return err
	}
	shape.ByTrigger = byTrigger
	places, args := touched.Query()
	// A statement that waits for a row's lock cannot read what the holder made of the row. The next one can.
	if len(touched.Referring) > 0 {
		if _, err := w.tx.Exec(ctx, "SELECT count(*) FROM ("+places+") locked", args...); err != nil {
			return err
		}
	}
	args = append(args, w.Run, shape.Layout)
	run, layout := len(args)-1, len(args)
	if len(w.pages) > 0 && (byTrigger || touched.Table.Routed || w.target.Table.HasChildren) { // It may have been met under another name.
		args = append(args, w.pages)
		places += fmt.Sprintf(" EXCEPT SELECT unnest(tables), unnest(tids) FROM longshore.old_rows WHERE run_id = $%d AND id = ANY ($%d)",
			run, len(args))
	}
	keys := "NULL::text[]"
	if partitionedKey(touched.Table) != nil {
		keys = "array_agg(key)"
	}
	stored := fmt.Sprintf("(%s) place(rel, tid), LATERAL (SELECT %s AS image, %s AS key, %s AS objects FROM %s OFFSET 0) stored",
		places, shape.Image(), keyText(partitionedKey(touched.Table)), shape.objects, shape.At("place.rel", "place.tid"))
	rows, _ := w.tx.Query(ctx, fmt.Sprintf(`
		INSERT INTO longshore.old_rows (run_id, layout, tables, tids, old, keys, objects)
		SELECT $%d, $%d, array_agg(rel), array_agg(tid), array_agg(image), %s, %s FROM %s RETURNING id`,
		run, layout, keys, w.Members.gathered(), byPage(stored)), args...)
	pages, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	if err != nil || len(pages) == 0 {
		return err
	}
	onlyUpdated := byTrigger || len(touched.Sets) > 0 && !touched.Deletes
	if shape.InsertRules && !onlyUpdated { // An undo could not put the rows back.
		return errRules(touched.Table)
	}
	w.pages = append(w.pages, pages...)
	w.watched = append(w.watched, watched{shape, pages, touched.Sets})
	return w.refuseMoves(ctx, touched)
}

// partitionedKey is the key that finds a row of a partitioned table again, for a role that may not read the partitions.
func partitionedKey(table *catalog.Table) []*catalog.Column {
	if keys := uniqueKeys(table); table.Kind == catalog.Partitioned && len(keys) > 0 {
		return columnsNamed(table, keys[0])
	}
	return nil
}

// refuseMoves fails where a row could go to another partition unseen. It would pass for deleted, and an undo would double it.
func (w *Write) refuseMoves(ctx context.Context, touched *dependants.Touched) error {
	if !touched.Table.Routed || len(touched.Sets) == 0 {
		return nil
	}
	var moves bool
	err := w.tx.QueryRow(ctx, `
		SELECT EXISTS (
			SELECT FROM pg_partitioned_table JOIN pg_attribute ON attrelid = partrelid
			WHERE partrelid IN `+catalog.Tree("$1::oid")+` AND attname = ANY ($2::text[]::name[])
			  AND (attnum = ANY (partattrs) OR partexprs::text LIKE '%:varattno ' || attnum || ' %'))`,
		touched.Table.OID, touched.Sets).Scan(&moves)
	if err == nil && moves {
		return fault.New(fault.Refused, "keepOldValues cannot follow the rows of %s that this write may move to another partition",
			touched.Table.Name)
	}
	return err
}

// Inserted says where a new row was stored.
func (w *Write) Inserted(at Place) { w.inserted.Add(at.Table, at.TID) }

// WentElsewhere counts a new row that a trigger stored where it cannot be found.
func (w *Write) WentElsewhere() { w.elsewhere++ }

// End records what has become of the rows. It closes the write with a page of new rows, even an empty one.
// That gets its ID while the write holds all its locks, so two writes of one row are numbered in their true order.
func (w *Write) End(ctx context.Context) error {
	for _, watched := range w.watched {
		for _, page := range watched.pages {
			if err := w.settle(ctx, watched, page); err != nil {
				return err
			}
		}
	}
	if len(w.watched) == 0 && len(w.inserted.TIDs) == 0 && w.elsewhere == 0 {
		return nil
	}
	return w.keepInserted(ctx)
}

func (w *Write) keepInserted(ctx context.Context) error {
	heirs, err := w.heirs(ctx, w.inserted)
	if err != nil {
		return err
	}
	for _, table := range append(heirs, w.target.Table) {
		shape, err := w.shape(table)
		if err != nil {
			return err
		}
		if table == w.target.Table {
			shape.Elsewhere = w.elsewhere
		}
		query := "SELECT now.* FROM unnest($4::oid[], $5::tid[]) was(rel, tid), LATERAL (" + latest(shape, nil) + ") now"
		if _, _, err := w.addNew(ctx, shape, query, w.inserted.Tables, w.inserted.TIDs); err != nil {
			return err
		}
	}
	return nil
}

// addNew adds a page for the new rows that a query gives as latest does. Its parameters begin at $4.
// It returns how many they are, and the ID of the savepoint that wrote the page.
func (w *Write) addNew(ctx context.Context, shape Shape, query string, args ...any) (rows int, writer string, err error) {
	var first *int64
	if len(w.pages) > 0 {
		first = &w.pages[0]
	}
	var page int64
	err = w.tx.QueryRow(ctx, `
		INSERT INTO longshore.old_rows (run_id, write, layout, tables, tids, keys, digests, objects)
		SELECT $1, $2, $3, coalesce(array_agg(rel), '{}'), coalesce(array_agg(tid), '{}'), array_agg(key), array_agg(digest),
		       `+w.Members.gathered()+`
		FROM (`+query+`) stored(rel, tid, key, digest, objects)
		RETURNING id, cardinality(tids), xmin::text`,
		append([]any{w.Run, first, shape.Layout}, args...)...).Scan(&page, &rows, &writer)
	w.pages = append(w.pages, page)
	return rows, writer, err
}

// addEmpty adds a page of no rows, and returns the ID of the savepoint that wrote it.
func (w *Write) addEmpty(ctx context.Context, shape Shape) (writer string, err error) {
	_, writer, err = w.addNew(ctx, shape, "SELECT 0::oid, NULL::tid, '', 0::int8, '' WHERE false")
	return writer, err
}
