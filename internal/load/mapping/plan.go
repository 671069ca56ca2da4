// Package mapping binds a manifest to its table and its source's fields, and
// refuses one that does not fit. The Plan that results is all that the later
// stages know of the manifest.
package mapping

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/row"
	"longshore.dev/longshore/internal/load/sqltext"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/postgres/dependants"
	"longshore.dev/longshore/internal/postgres/effects"
	"longshore.dev/longshore/internal/value"
)

// Plan says how records become rows of one table.
type Plan struct {
	Spec   v1alpha1.Import
	Table  *catalog.Table
	Fields sqltext.Fields
	// Op is a row's operation unless its OpField (-1 for none) names another.
	Op      row.Op
	OpField int

	// Slots are a row's values: first Columns, those of the table, then what later stages need.
	Slots, Columns []*Slot
	Key            Key
	// Survivor is the key of the row that a merge keeps.
	Survivor []*Slot
	Inputs   []Input

	// Lookups run in order, before defaults and SQL; References, the foreign keys, after them.
	Lookups, References Lookups
	Expressions         []*Expression
	// Claims are the unique indexes on which rows may collide.
	Claims []*Claim
	// UnjudgedUnique names one on which only the server can tell whether they do.
	UnjudgedUnique string
	// Ways are the ways in which rows of the source can depend on each other.
	Ways []Way
	// Order ranks duplicates, if the manifest says how.
	Order *Expression

	// Missing is missingRows, if the manifest has it.
	Missing *Missing
	// FromTarget is the columns, other than the key's, in which a search of the target has a say.
	FromTarget row.Bits
	// Dependants says what a delete does to the rows that refer to the deleted one.
	Dependants dependants.Rules
	// MaybeNull lists the required columns that only some operations or rows leave empty.
	MaybeNull []*catalog.Column
	// UsedFields is the fields that the rows are made from.
	UsedFields row.Bits
	// Content lists the fields that tell whether a record has changed, if anything asks.
	Content []int
	// ContentNames are the fields' names as they count in it.
	ContentNames []string
	// ContentInputs lists the Inputs that read the fields of Content, in its order.
	ContentInputs []int
	// ChangesItself says that writing one row may add, change or remove another of the same table.
	// What is stored for a row then counts only once its turn has come.
	ChangesItself bool
	// setsOff is all that a write to the table may.
	setsOff effects.Effects
	// storesElsewhere says that a row may end in another table: by a trigger or rule, or in one that inherits.
	storesElsewhere bool
	// Bypassed lists the rules left out.
	Bypassed []string
	Kin      Kin
}

// WrittenTables returns the target, and the tables in which lookups create rows.
func (p *Plan) WrittenTables() []*catalog.Table {
	return append(p.Lookups.CreateIn(), p.Table)
}

// Way is a foreign key, lookup or unique index through which rows link.
type Way struct {
	// Parts are the types of its values. It is nil if two values are equal only when their links' hashes are.
	Parts []catalog.Typed
}

// Input is a field read as a type. Its spelling is judged for each file.
type Input struct {
	Field int
	Codec *value.Codec
	// Origin is what the field was in a source database.
	Origin value.Origin
	// Codes, if set, translates a cell before it is read.
	Codes *Codes
	// Digits, if set, gives a packed or binary date or time its right number of leading zeros.
	Digits func(cell []byte) []byte
}

// Source is what a plan needs to know of the records.
type Source struct {
	Fields sqltext.Fields
	// Used are the fields that shaping has read; Partial those that some file lacks.
	Used, Partial row.Bits
	Options       value.Options
	// Origins has the fields of a source database, by name.
	Origins map[string]value.Origin
	Kin     Kin
}

// builder is a plan being made. Each part of the manifest has a binder of its own around it.
type builder struct {
	*Plan
	ctx    context.Context //nolint:containedctx // A builder lives for one call of New.
	tx     pgx.Tx
	source Source
	// effects is what writing a row may set off.
	effects effects.Effects
	tables  map[string]*catalog.Table
	// uses counts what reads each field.
	uses []int
}

// New makes the plan for an import whose built-ins are filled in.
func New(ctx context.Context, tx pgx.Tx, spec v1alpha1.Import, table *catalog.Table, all effects.Effects, source Source) (*Plan, error) {
	b := &builder{
		Plan: &Plan{Spec: spec, Table: table, Fields: source.Fields, OpField: -1, Kin: source.Kin, setsOff: all},
		ctx:  ctx, tx: tx, source: source, effects: all.On(effects.Insert | effects.Update),
		uses:   make([]int, len(source.Fields)),
		tables: map[string]*catalog.Table{table.Name: table},
	}
	if err := b.bindOperation(); err != nil {
		return nil, err
	}
	b.storesElsewhere = len(b.effects.Diverting()) > 0 || table.HasChildren && b.MayUpdate()
	columns, lookups, key, sql := columnBinder{b}, lookupBinder{b}, keyBinder{b}, sqlBinder{b}
	constraints, fields := constraintBinder{b}, fieldBinder{b}
	// Each step needs those before it.
	for _, step := range []func() error{
		columns.bindColumns,
		lookups.bindLookups,
		columns.bindCodes,
		lookups.bindInheritance,
		sql.findVolatile,
		key.bindKey,
		lookups.bindSurvivor,
		sql.bindExpressions,
		func() error {
			b.ChangesItself = changesItself(b.Plan, all)
			return nil
		},
		constraints.bindConstraints,
		providerBinder{b}.bindProviders,
		func() error { return refuseUnsteadySQL(b.Plan) },
		func() error { return bindForNewRows(b.Plan) },
		createBinder{b}.bindCreated,
		b.bindMissing,
		b.bindKin,
		func() (err error) {
			rules := dependants.Rules{Cascade: spec.Cascade != nil && *spec.Cascade, Parts: b.Kin.Parts}
			b.Dependants, err = rules.Bind(ctx, tx, table, spec.Dependants)
			return err
		},
		fields.refuseUnusedFields,
		constraints.bindRequired,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	fields.bindContent()
	for _, slot := range slices.Concat(b.Key.Slots, b.Survivor) {
		key.identify(slot)
	}
	return b.Plan, nil
}

func (b *builder) bindOperation() (err error) {
	b.Op = row.Op(slices.Index(row.Operations, b.Spec.Operation))
	if b.Spec.OperationField != "" {
		b.OpField, err = b.field("operationField", b.Spec.OperationField)
	}
	return err
}

// May reports whether any row may have one of the operations.
func (p *Plan) May(ops ...row.Op) bool { return p.OpField >= 0 || slices.Contains(ops, p.Op) }

// MayUpdate reports whether any row may change a stored one.
func (p *Plan) MayUpdate() bool { return p.May(row.Update, row.Upsert, row.Replace) }

// Cascades reports whether a delete may take or change the rows that refer to the deleted one.
func (p *Plan) Cascades() bool { return p.Dependants.Any() }

// Slot returns the slot of a table column, or nil if no row supplies it.
func (p *Plan) Slot(column *catalog.Column) *Slot {
	for _, slot := range p.Columns {
		if slot.Column == column {
			return slot
		}
	}
	return nil
}

// Resets reports whether Replace resets the column when a row does not supply it.
func (p *Plan) Resets(column *catalog.Column) bool {
	slot := p.Slot(column)
	spared := slot != nil && (slot.InKey || slot.InsertOnly)
	primary := slices.ContainsFunc(p.Table.Uniques, func(u catalog.Unique) bool {
		return u.Primary && slices.Contains(u.Columns, column.Name)
	})
	return !spared && !primary && !column.Identity && column.Sequence == "" && column.Generated == ""
}

// field finds a field that the manifest names at place, and counts it as used.
func (b *builder) field(place, name string) (int, error) {
	field, err := b.Fields.Need(name)
	if err != nil {
		return -1, fault.New("FieldNotFound", "%s: %v", place, err)
	}
	b.uses[field]++
	return field, nil
}

func (b *builder) input(field int, codec *value.Codec) int {
	input := Input{Field: field, Codec: codec, Origin: b.source.Origins[b.Fields[field]]}
	if layout := b.fixedLayout(); layout != nil && codec.Temporal() {
		input.Digits = layout.MomentDigits(b.Fields[field], value.YearLast(codec))
	}
	b.Inputs = append(b.Inputs, input)
	return len(b.Inputs) - 1
}

func (b *builder) codec(of value.Type, round bool) (*value.Codec, error) {
	options := b.source.Options
	options.Round = round
	codec, err := value.New(of, options)
	if err != nil {
		return nil, fault.New(fault.InvalidSpec, "%v", err)
	}
	return codec, nil
}

func (b *builder) table(place, name string) (*catalog.Table, error) {
	if known := b.tables[name]; known != nil {
		return known, nil
	}
	table, err := catalog.Describe(b.ctx, b.tx, name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", place, err)
	}
	if table.OID == b.Table.OID {
		table = b.Table
	}
	b.tables[name] = table
	return table, nil
}

func columnOf(table *catalog.Table, place, name string) (*catalog.Column, error) {
	column, err := table.Column(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", place, err)
	}
	return column, nil
}
