package object

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/binding"
	"longshore.dev/longshore/internal/load/check"
	"longshore.dev/longshore/internal/load/lookup"
	"longshore.dev/longshore/internal/load/mapping"
	"longshore.dev/longshore/internal/load/shape"
	"longshore.dev/longshore/internal/load/sqltext"
	"longshore.dev/longshore/internal/postgres"
	"longshore.dev/longshore/internal/postgres/bypass"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/dependants"
	"longshore.dev/longshore/internal/postgres/effects"
	"longshore.dev/longshore/internal/source"
)

// Sources is the files of an import of objects.
type Sources struct {
	// Files describes Own, the import's own source.
	Files *check.Files
	Own   source.Files
	// Children has those of each child, or nil for one with no source of its own.
	Children []source.Files
}

// binder binds the members of a tree.
type binder struct {
	*Tree
	ctx      context.Context //nolint:containedctx // It lives for one call of Bind.
	db       *postgres.DB
	unjudged func(table, what string) bool
	// rewritten has each member's manifest once it reads its relatives through fields.
	rewritten []v1alpha1.Import
	closers   [][]v1alpha1.Column
	// waiting names a member that reads what the object writes.
	waiting *member
	room    *lookup.Room
}

// Bind fails wherever the manifest does not fit the schema or the sources. unjudged is load.Request's.
func (t *Tree) Bind(ctx context.Context, db *postgres.DB, sources Sources, unjudged func(table, what string) bool) (*Bound, error) {
	b := &binder{Tree: t, ctx: ctx, db: db, unjudged: unjudged, room: new(lookup.Room)}
	if err := b.findStreams(sources); err != nil {
		return nil, err
	}
	for _, step := range []func(*member) error{b.shape, b.rewrite} {
		for _, m := range t.members {
			if err := step(m); err != nil {
				return nil, m.naming(m.stream.files.Conceal(err))
			}
		}
	}
	for _, m := range slices.Backward(t.members) { // A parent's plan depends on its children's.
		if err := b.bind(m); err != nil {
			return nil, m.naming(m.stream.files.Conceal(err))
		}
	}
	for _, m := range t.members {
		if err := m.findReading(); err != nil {
			return nil, m.naming(err)
		}
	}
	for _, m := range t.members {
		if m.expansion != nil {
			m.expansion.findOwn(m)
		}
		m.isAbsent = m.lacksItsFields()
		if err := cmp.Or(t.refuseUnused(m), t.refusePassedBy(m)); err != nil {
			return nil, m.naming(m.stream.files.Conceal(err))
		}
	}
	return &Bound{tree: t, waiting: b.waiting}, db.Tx(ctx, func(tx pgx.Tx) error { return b.addChildrensReach(tx) })
}

func (b *binder) findStreams(sources Sources) (err error) {
	b.root().stream = sourceStream(b.root(), sources.Files, sources.Own, 0)
	files := len(sources.Own)
	for i, m := range b.members[1:] {
		switch {
		case m.sharesRecords():
			m.stream = m.parent.stream
		case m.child.Each != "":
			m.stream, err = listStream(b.ctx, m)
		default:
			m.stream, err = b.ownStream(m, sources.Children[i], files)
			files += len(sources.Children[i])
		}
		if err != nil {
			return m.naming(err)
		}
	}
	return nil
}

func (b *binder) ownStream(m *member, opened source.Files, firstFile int) (*stream, error) {
	files, err := check.Describe(b.ctx, opened, expectedOf(m))
	if err != nil {
		return nil, err
	}
	if files.Corrected && !b.root().stream.files.Corrected {
		return nil, fault.New(fault.Refused, "its source is a reject file, which has the records of only some parents: "+
			"load it beside the reject file of the import's own source, or correct the whole file")
	}
	for i := range files.Described {
		files.Described[i].Child = m.name
	}
	return sourceStream(m, files, opened, firstFile), nil
}

func (b *binder) shape(m *member) (err error) {
	err = b.db.Tx(b.ctx, func(tx pgx.Tx) (err error) {
		m.triggers, err = bypass.Plan(b.ctx, tx, m.table, m.spec.Target.DisableTriggers)
		return err
	})
	if err != nil {
		return err
	}
	differs := func(other *member) bool {
		return other.table.OID == m.table.OID && !slices.Equal(other.triggers.Disabled(), m.triggers.Disabled())
	}
	if slices.ContainsFunc(b.members[:m.number], differs) {
		return fault.New(fault.InvalidSpec, "another part of the object is in %s: give both the same disableTriggers", m.table.Name)
	}
	if m.sharesRecords() {
		m.stream = m.parent.stream // With the fields that an expand above has made.
	}
	work := m.spec.ImportWork
	if work.Expand != nil {
		if err := b.bindExpansion(m); err != nil {
			return err
		}
		work.Fields, work.Where, work.Expand = nil, "", nil
	}
	if m.shaper, err = shape.New(b.ctx, b.db, work, m.stream.fields); err != nil {
		return err
	}
	m.added.fields = slices.Clone(m.shaper.Fields)
	m.added.written = m.added.add(sqltext.Own + "written")
	m.added.content = m.added.add(sqltext.Own + "content")
	if m.parent == nil {
		m.added.records = m.added.add(sqltext.Own + "records " + b.fieldsFingerprint())
	} else {
		m.added.number = len(m.added.fields)
		m.added.fields = append(m.added.fields, sqltext.Number)
	}
	return nil
}

func (b *binder) rewrite(m *member) error {
	return b.db.Tx(b.ctx, func(tx pgx.Tx) error {
		r := &rewriter{member: m, tree: b.Tree, ctx: b.ctx, tx: tx}
		spec, err := r.rewrite()
		b.rewritten = append(b.rewritten, spec)
		b.closers = append(b.closers, r.closers)
		if r.waits {
			b.waiting = m
		}
		return err
	})
}

func (b *binder) bind(m *member) (err error) {
	spec := b.rewritten[m.number]
	spec.IgnoreFields = append(spec.IgnoreFields, "*") // refuseUnused judges all the tables together.
	if m.parent != nil {
		spec.MissingRows = nil // The removal has its own plan.
		spec.Target.Key = b.keyWithinParent(m)
	}
	if m.rows, err = b.bindRows(m, spec); err != nil {
		return err
	}
	if err := b.refuseLookups(m); err != nil {
		return err
	}
	if err := b.refuseOrphaning(m); err != nil {
		return err
	}
	if err := b.bindWhole(m, b.closers[m.number]); err != nil {
		return err
	}
	if m.parent != nil && m.spec.MissingRows != nil {
		if err := b.bindRemoval(m); err != nil {
			return err
		}
	}
	for _, slot := range comparedSlots(m) {
		m.columns.need(slot.Column)
	}
	passed := m.columns.at(m.columns.passed)
	returnsMore := m.parent == nil && m.spec.Outcomes != nil && !m.table.HasRules // What outcomes ask for comes after these.
	if returnsMore || slices.ContainsFunc(passed, func(column *catalog.Column) bool { return !isAlwaysGiven(m.rows.Plan, column) }) {
		m.rows.Plan.Kin.Returns = passed
	}
	return nil
}

// bindRows lets a child that has no key take its parent's Upsert or Replace: its rows are then known by their values.
// Under a parent that is deleted it needs none, since all its rows go.
func (b *binder) bindRows(m *member, spec v1alpha1.Import) (*writable, error) {
	fields := mapping.Source{Fields: m.added.fields, Partial: m.stream.partial, Kin: b.kin(m)}
	bound, err := b.bindPlan(m, spec, fields)
	if err != nil && m.goesWithParent() {
		spec.Target.Key = namesOf(m.link.columns)
		return b.bindPlan(m, spec, fields)
	}
	upserts := spec.Operation == v1alpha1.OperationUpsert || spec.Operation == v1alpha1.OperationReplace
	if err == nil || m.parent == nil || !upserts || len(spec.Target.Key) > 0 {
		return bound, err
	}
	spec.Operation = v1alpha1.OperationInsert
	keyless, failure := b.bindPlan(m, spec, fields)
	if failure == nil && len(keyless.Plan.Key.Slots) > 0 {
		return nil, err
	}
	return keyless, failure
}

// goesWithParent reports whether the member and its parent are only ever deleted.
func (m *member) goesWithParent() bool {
	deletes := func(m *member) bool {
		return m.spec.Operation == v1alpha1.OperationDelete && m.spec.OperationField == ""
	}
	return m.parent != nil && deletes(m) && deletes(m.parent)
}

func (b *binder) bindPlan(m *member, spec v1alpha1.Import, fields mapping.Source) (*writable, error) {
	fields.Origins = m.stream.files.Origins
	request := binding.Request{
		Spec: spec, Table: m.table, Triggers: m.triggers, Files: len(m.stream.opened), Unjudged: b.unjudged,
		Source: fields,
		Reach: func(ctx context.Context, tx pgx.Tx, sql ...string) (effects.Reach, error) {
			return b.reach(ctx, tx, m, sql...)
		},
	}
	bound, err := binding.Bind(b.ctx, b.db, request)
	return &writable{Table: bound}, err
}

func (b *binder) kin(m *member) mapping.Kin {
	kin := mapping.Kin{
		IsChild: m.parent != nil,
		Room:    b.room,
		Carried: []int{m.added.content},
		InTurn:  m.inTurn,
		Moves:   func(table *catalog.Table) bool { return b.moves(m, table) },
		Gains: func(table *catalog.Table) bool {
			return slices.ContainsFunc(b.members, func(other *member) bool { return other.triggers.Effects.MayInsertInto(table.BareName) })
		},
	}
	for _, other := range b.members {
		kin.Tables = append(kin.Tables, other.table.BareName)
	}
	if m.link.key != nil {
		kin.Link = m.link.key.Name
	}
	holds := func(r *rule) bool { return r.Action == v1alpha1.ActionHold }
	kin.Holds = slices.ContainsFunc(m.rules, holds)
	for _, child := range m.children {
		plan := child.rows.Plan
		kin.Holds = kin.Holds || plan.Holds()
		kin.ReadsOld = kin.ReadsOld || plan.ReadsOld() || child.appends()
	}
	kin.Parts = b.parts(m)
	return kin
}

// parts returns what goes with a deleted row of the member. With no foreign key to some child, none can be deleted.
func (b *binder) parts(m *member) (parts []dependants.Part) {
	below := m.descendants()
	for _, d := range below {
		if d.link.key == nil {
			return nil
		}
		// A condition that only an index has, as for rows that are deleted softly, does not make a row another's.
		own := b.kindConditions(d)
		if where := d.spec.Target.Where; where != "" {
			own = append(own, postgres.Expression(where))
		}
		parts = append(parts, dependants.Part{Key: *d.link.key, Parent: slices.Index(below, d.parent) + 1, Where: strings.Join(own, " AND ")})
	}
	return parts
}

// moves reports whether the object may write a table before a member's row reads it. The root knows its own table's rows.
func (b *binder) moves(reader *member, table *catalog.Table) bool {
	return slices.ContainsFunc(b.members, func(m *member) bool {
		if m == reader {
			return m.parent != nil && m.table.OID == table.OID
		}
		writes := func(e effects.Effect) bool {
			return slices.Contains(slices.Concat(e.Inserts, e.Changes), table.BareName)
		}
		return m.table.OID == table.OID || slices.ContainsFunc(m.triggers.Effects, writes) || b.createsIn(m, table)
	})
}

func (b *binder) createsIn(m *member, table *catalog.Table) bool {
	return slices.ContainsFunc(m.spec.Columns, func(column v1alpha1.Column) bool {
		search := column.Lookup
		return search != nil && search.OnMissing == v1alpha1.ActionCreate && namesTable(search.Table, table)
	})
}

// namesTable reports whether a name, as written in SQL, may be the table's.
func namesTable(name string, table *catalog.Table) bool {
	return slices.ContainsFunc(sqltext.Scan(name), func(m sqltext.Mention) bool { return m.Name == table.BareName })
}

// refuseLookups refuses a lookup whose answer would depend on the order of an object's rows.
func (b *binder) refuseLookups(m *member) error {
	for _, found := range m.rows.Plan.Lookups {
		if found.Waits {
			b.waiting = m
		}
		for _, search := range found.Searches {
			isSearched := func(d *member) bool { return d.table.OID == search.Table.OID }
			if search.Table != m.table && slices.ContainsFunc(m.descendants(), isSearched) {
				return fault.New(fault.InvalidSpec, "%s looks in %s, whose rows are written after this one: "+
					"give it sql that reads the child by its name", found.Label, search.Table.Name)
			}
			lets := found.OnMissing != "" && found.OnMissing != v1alpha1.ActionReject
			if m.parent != nil && search.Provider != nil && lets {
				return fault.New(fault.InvalidSpec, "%s looks in the child's own table, so its onMissing can only be Reject", found.Label)
			}
		}
	}
	return nil
}

// refuseOrphaning refuses to delete rows whose children no foreign key leads to.
func (b *binder) refuseOrphaning(m *member) error {
	missing := m.spec.MissingRows
	deletes := m.spec.Operation == v1alpha1.OperationDelete || m.spec.OperationField != "" ||
		missing != nil && missing.Action == v1alpha1.OperationDelete
	for _, d := range m.descendants() {
		if deletes && d.link.key == nil {
			return fault.New(fault.InvalidSpec, "a row of %s may be deleted, and no foreign key leads to its rows in %s, which would be left: "+
				"add the foreign key, or delete them in a step of their own", m.table.Name, d.table.Name)
		}
	}
	return nil
}

// addChildrensReach makes the SQL that shapes the children's records count as the root's.
func (b *binder) addChildrensReach(tx pgx.Tx) error {
	root := b.root().rows
	for _, m := range b.members[1:] {
		shaping := []string{m.spec.Where}
		for _, field := range m.spec.Fields {
			shaping = append(shaping, field.SQL)
		}
		reach, err := b.reach(b.ctx, tx, m, shaping...)
		if err != nil {
			return err
		}
		root.EarlySQL = max(root.EarlySQL, reach)
		if m.spec.Expand == nil {
			continue
		}
		if reach, err = b.reach(b.ctx, tx, m, m.spec.Expand.SQL); err != nil {
			return err
		}
		root.EarlySQL = max(root.EarlySQL, reach)
	}
	return nil
}

// keyWithinParent is the child's target.key. One that no unique index backs tells its rows apart only within a parent, and a kind.
func (t *Tree) keyWithinParent(m *member) []string {
	key := m.spec.Target.Key
	if len(key) == 0 || isBacked(m.table, key) {
		return key
	}
	if !isAmong(m.link.columns, columnsNamed(m.table, key)) {
		key = slices.Concat(namesOf(m.link.columns), key)
	}
	if isBacked(m.table, key) || !t.hasOtherKinds(m) {
		return key
	}
	for _, column := range m.spec.Columns {
		isConstant := column.Value != nil && *column.Value != "" && column.WriteOn != v1alpha1.OperationInsert
		if isConstant && !isAmong(columnsNamed(m.table, []string{column.Name}), columnsNamed(m.table, key)) {
			key = append(slices.Clip(key), column.Name)
		}
	}
	return key
}

// isBacked reports whether a unique index keeps two rows from sharing a key.
func isBacked(table *catalog.Table, key []string) bool {
	return slices.ContainsFunc(table.Uniques, func(unique catalog.Unique) bool {
		return len(unique.Columns) > 0 && isAmong(columnsNamed(table, unique.Columns), columnsNamed(table, key))
	})
}
