package mapping

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"longshore.dev/longshore/api/v1alpha1"
	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/load/sqltext"
	"longshore.dev/longshore/internal/postgres/catalog"
	"longshore.dev/longshore/internal/spelling"
)

// Expected lists the names that the source's header may hold, by which a reader finds it.
func Expected(work v1alpha1.ImportWork, table *catalog.Table) []string {
	names := append([]string{work.OperationField}, work.IgnoreFields...)
	for _, column := range table.Columns {
		names = append(names, column.Name)
	}
	matched := func(match map[string]string) { names = slices.AppendSeq(names, maps.Values(match)) }
	expressions := []string{work.Where, work.DuplicatesOrderBy}
	for _, column := range work.Columns {
		names, expressions = append(names, column.From), append(expressions, column.SQL)
		if column.Lookup != nil {
			for _, search := range append([]v1alpha1.Search{column.Lookup.Search}, column.Lookup.OrElse...) {
				matched(search.Match)
			}
		}
	}
	for _, inherit := range work.Inherit {
		matched(inherit.Match)
	}
	if work.Merge != nil {
		matched(work.Merge.Survivor)
	}
	for _, field := range work.Fields {
		expressions = append(expressions, field.SQL)
	}
	for _, rule := range work.Rules {
		expressions = append(expressions, rule.Check)
	}
	if work.Expand != nil {
		expressions = append(expressions, work.Expand.SQL)
	}
	for _, m := range sqltext.Scan(strings.Join(expressions, "\n;")) {
		if m.Qualifier == "src" {
			names = append(names, m.Name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" || strings.Contains(name, "*") })
}

// matches compares as fields are compared with columns: whatever the case, spaces and underscores.
func matches(globs []string, name string) bool {
	// To path.Match a slash is special; in a name it is not.
	plain := func(text string) string { return strings.ReplaceAll(spelling.Fold(text), "/", "\x00") }
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(plain(glob), plain(name))
		return matched || plain(glob) == plain(name)
	})
}

// unused lists the fields that nothing reads and that the manifest does not let go.
func (b *builder) unused() (names []string) {
	for field, name := range b.Fields {
		hidden := b.Fields.Index(name) != field
		if b.uses[field] == 0 && !b.source.Used.Has(field) && !hidden && !matches(b.Spec.IgnoreFields, name) {
			names = append(names, name)
		}
	}
	return names
}

func (b *builder) refuseUnusedFields() error {
	unused := b.unused()
	if len(unused) == 0 {
		return nil
	}
	var free []string
	for _, column := range b.Table.Columns {
		if b.Slot(column) == nil {
			free = append(free, column.Name)
		}
	}
	const most = 10
	described := make([]string, min(len(unused), most))
	for i := range described {
		described[i] = fmt.Sprintf("%q", unused[i])
		if nearest := spelling.Nearest(unused[i], free); nearest != "" {
			described[i] += " (the nearest is " + nearest + ")"
		}
	}
	if len(unused) > most {
		described = append(described, fmt.Sprintf("and %d more", len(unused)-most))
	}
	return fault.New(fault.ColumnNotFound, "%s has no column for field %s: map it under columns, or list it in ignoreFields",
		b.Table.Name, strings.Join(described, ", "))
}

// refuseStrayField is refuseUnusedFields before the SQL is bound, so only where there is none.
func (b *builder) refuseStrayField() error {
	if len(b.Spec.Rules) > 0 || b.Spec.Merge != nil || slices.ContainsFunc(b.Columns, func(slot *Slot) bool { return slot.SQL != nil }) {
		return nil
	}
	return b.refuseUnusedFields()
}

// Holds reports whether any row may be held for a decision.
func (p *Plan) Holds() bool {
	return slices.ContainsFunc(p.Spec.Rules, func(rule v1alpha1.Rule) bool { return rule.Action == v1alpha1.ActionHold }) ||
		slices.ContainsFunc(p.Lookups, func(l *Lookup) bool {
			return l.OnMissing == v1alpha1.ActionHold || l.OnAmbiguous == v1alpha1.ActionHold
		})
}

// bindContent lists the fields in name order, so that a file with its columns moved has the same content.
func (b *builder) bindContent() {
	if b.Spec.ChangesOnly == nil && !b.Holds() {
		return
	}
	b.Content = []int{}
	for field, name := range b.Fields {
		b.ContentNames = append(b.ContentNames, spelling.Fold(name))
		if b.uses[field] > 0 && (b.Spec.ChangesOnly == nil || !matches(b.Spec.ChangesOnly.ExceptFields, name)) {
			b.Content = append(b.Content, field)
		}
	}
	slices.SortStableFunc(b.Content, func(x, y int) int { return strings.Compare(b.ContentNames[x], b.ContentNames[y]) })
}
