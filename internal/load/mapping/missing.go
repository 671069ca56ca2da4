package mapping

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/load/bulk"
	"longshore.dev/longshore/internal/postgres"
)

// Missing says what becomes of stored rows that a snapshot lacks.
type Missing struct {
	// Covers is a SQL condition for the stored rows that could be removed.
	Covers string
	// Set is the SET list of an update; empty means delete.
	Set        string
	MaxRemoved *v1alpha1.Limit
}

func (b *builder) bindMissing() error {
	spec := b.Spec.MissingRows
	if spec == nil {
		return nil
	}
	var set, differs []string
	for _, name := range slices.Sorted(maps.Keys(spec.Set)) {
		column, err := columnOf(b.Table, "missingRows.set", name)
		if err != nil {
			return err
		}
		slot := &Slot{Column: column}
		if slot.Codec, err = b.codec(column.Type, false); err != nil {
			return err
		}
		parsed, err := slot.literal("missingRows.set", new(spec.Set[name]))
		if err != nil {
			return err
		}
		literal := "NULL"
		if parsed != nil {
			literal = postgres.Literal(slot.Codec.Text(parsed))
		}
		set = append(set, postgres.Ident(column.Name)+" = "+literal)
		differs = append(differs, "NOT "+Same(column, slot.Codec.Native(), postgres.Ident(column.Name), literal+"::"+column.Declared))
	}
	b.Missing = &Missing{
		Covers:     postgres.Expression(cmp.Or(spec.Where, "true")),
		Set:        strings.Join(set, ", "),
		MaxRemoved: cmp.Or(spec.MaxRemoved, &v1alpha1.Limit{IntOrString: intstr.FromString("10%")}),
	}
	if b.Key.Where != "" {
		b.Missing.Covers += " AND " + postgres.Expression(b.Key.Where)
	}
	if len(differs) > 0 {
		b.Missing.Covers += " AND (" + strings.Join(differs, " OR ") + ")"
	}
	if err := bulk.New(0).Try(b.ctx, b.tx, "SELECT FROM "+b.Table.Name+" AS old WHERE "+b.Missing.Covers); err != nil {
		return fmt.Errorf("missingRows: %w", err)
	}
	return nil
}
