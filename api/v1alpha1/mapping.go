package v1alpha1

// Field is a source field computed from others.
type Field struct {
	// The field's name. It replaces a source field of that name.
	Name string `json:"name"`
	// A SQL expression over `src`, whose fields are all text.
	SQL string `json:"sql"`
}

// Expand turns one source row into many. Counts are of the expanded rows.
type Expand struct {
	// A query over `src`. Its columns become fields. A row for which it returns nothing is skipped.
	SQL string `json:"sql"`
}

// Column says where a column's value comes from.
//
// +kubebuilder:validation:AtMostOneOf=from;value;lookup;sql
type Column struct {
	// The table's column.
	Name string `json:"name"`
	// The source field. Default: the one named like the column.
	// +optional
	From string `json:"from,omitempty"`
	// The same value for every row.
	// +optional
	Value *string `json:"value,omitempty"`
	// Finds the value in a table.
	// +optional
	Lookup *Lookup `json:"lookup,omitempty"`
	// A SQL expression over `src` (the source row, as text), `new` (the typed row) and `old` (the stored row).
	// +optional
	SQL string `json:"sql,omitempty"`
	// The value where there would be none.
	// +optional
	Default *string `json:"default,omitempty"`
	// Insert: the column is written for new rows, and never updated.
	// +kubebuilder:validation:Enum=Insert
	// +optional
	WriteOn Operation `json:"writeOn,omitempty"`
	// Rounds a value to the column's scale. Default: a value with too many decimals is rejected.
	// +optional
	Round bool `json:"round,omitempty"`
	// The source's codes, each with its value; "" is an empty cell. A code that is not listed is rejected.
	// +optional
	Map map[string]string `json:"map,omitempty"`
	// More of `map`: a file beside source.path with a header, and a code and its value in each record.
	// +optional
	MapFile string `json:"mapFile,omitempty"`
	// Words that stand for an empty cell in this column, beside those of the source.
	// +optional
	NullValues []string `json:"nullValues,omitzero"`
	// In place of source.decimalSeparator.
	// +kubebuilder:validation:Enum=".";","
	// +optional
	DecimalSeparator string `json:"decimalSeparator,omitempty"`
	// In place of source.dateFormat.
	// +optional
	DateFormat string `json:"dateFormat,omitempty"`
	// In place of source.twoDigitYearsFrom.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=9900
	// +optional
	TwoDigitYearsFrom int32 `json:"twoDigitYearsFrom,omitempty"`
}

// Lookup finds a column's value by a natural key. An empty reference gives NULL.
type Lookup struct {
	Search `json:",inline"`
	// Further searches, tried in order while nothing is found.
	// +kubebuilder:validation:MaxItems=10
	// +optional
	OrElse []Search `json:"orElse,omitzero"`
	// When nothing is found: Reject (default) the row, SetNull, Create a row
	// in `table` from the matched values, or Hold the row for a decision.
	// +kubebuilder:validation:Enum=Reject;SetNull;Create;Hold
	// +optional
	OnMissing Action `json:"onMissing,omitempty"`
	// The other columns of a row that Create adds.
	// +optional
	Create []CreatedColumn `json:"create,omitzero"`
	// When several values are found: Reject (default) the row, or Hold it for a choice.
	// +kubebuilder:validation:Enum=Reject;Hold
	// +optional
	OnAmbiguous Action `json:"onAmbiguous,omitempty"`
}

// CreatedColumn says where a column of a row that a lookup creates comes from.
type CreatedColumn struct {
	// The column of the lookup's table.
	Name string `json:"name"`
	// The source field, or `new.COLUMN`. Default: the field named like the column.
	// +optional
	From string `json:"from,omitempty"`
	// The same value for every row, in place of `from`.
	// +optional
	Value *string `json:"value,omitempty"`
}

// Search selects one value from a table.
type Search struct {
	// The table or view, written as in SQL.
	Table string `json:"table"`
	// Its column, or an expression such as lower(code), to the source field that must equal it.
	// `new.COLUMN` in place of a field is a column that an earlier lookup resolved.
	// +kubebuilder:validation:MinProperties=1
	Match map[string]string `json:"match"`
	// The column to take.
	Select string `json:"select"`
	// A SQL condition on the table's rows.
	// +optional
	Where string `json:"where,omitempty"`
}

// Inherit fills columns from another row: a template, a style, a master organisation.
type Inherit struct {
	// The table or view, written as in SQL.
	Table string `json:"table"`
	// Its column to the source field that must equal it. `new.COLUMN` in place
	// of a field is one of the row's own columns.
	// +kubebuilder:validation:MinProperties=1
	Match map[string]string `json:"match"`
	// A SQL condition on the table's rows.
	// +optional
	Where string `json:"where,omitempty"`
	// The columns to take. Both tables must have them under these names.
	// +kubebuilder:validation:MinItems=1
	Columns []string `json:"columns"`
	// The other row controls these columns: its values replace the source's.
	// +optional
	Override bool `json:"override,omitempty"`
	// When a row refers to one that is not there: Reject (default) it, or Skip this inheritance.
	// +kubebuilder:validation:Enum=Reject;Skip
	// +optional
	OnMissing Action `json:"onMissing,omitempty"`
}

// Rule is a business rule.
type Rule struct {
	// Names the rule in rejects and in `skipRules`.
	Name string `json:"name"`
	// A SQL condition over `src`, `new` and `old`. As with CHECK, NULL passes.
	Check string `json:"check"`
	// What to tell whoever corrects the row.
	// +optional
	Message string `json:"message,omitempty"`
	// What becomes of a row that fails: Reject (default); Warn, and load it; Skip; or Hold for a decision.
	// +kubebuilder:validation:Enum=Reject;Warn;Skip;Hold
	// +optional
	Action Action `json:"action,omitempty"`
}

// Action is what becomes of a row that a rule or a lookup objects to.
type Action string

// The values of Action. Each field admits some of them.
const (
	ActionReject  Action = "Reject"
	ActionWarn    Action = "Warn"
	ActionSkip    Action = "Skip"
	ActionHold    Action = "Hold"
	ActionSetNull Action = "SetNull"
	ActionCreate  Action = "Create"
)
