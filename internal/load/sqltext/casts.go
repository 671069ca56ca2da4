package sqltext

import "slices"

// Cast is a kind of cast from text, whose result depends on how values are spelled.
type Cast struct {
	// types are the names of the types that it casts to.
	types []string
	// explicit are the functions with which SQL says for itself how a text is spelled, or that return no part of it.
	explicit []string
}

// The kinds of Cast.
var (
	ToDate = Cast{
		types:    []string{"date", "timestamp", "timestamptz", "daterange", "tsrange", "tstzrange"},
		explicit: []string{"to_date", "to_timestamp", "make_date", "make_timestamp", "make_timestamptz", "regexp_replace", "now"},
	}
	ToMoment = Cast{types: []string{"timestamptz", "tstzrange"}, explicit: []string{"timezone", "to_timestamp", "now"}}
	ToNumber = Cast{
		types:    []string{"numeric", "decimal", "dec", "real", "double", "float", "float4", "float8", "money", "numrange"},
		explicit: []string{"to_number", "replace", "translate", "regexp_replace"},
	}
)

// Reaching lists the fields whose text may reach such a cast in sql. It assumes the worst:
// if there is a cast, then every field does that is named outside the explicit functions.
func (f Fields) Reaching(cast Cast, sql string) (fields []int) {
	mentions := Scan(sql)
	if !slices.ContainsFunc(mentions, cast.isAt) {
		return nil
	}
	for _, m := range mentions {
		field := f.Index(m.Name)
		if field < 0 || m.Qualifier != "src" && !m.Bare() || slices.ContainsFunc(m.inside, cast.isExplicit) {
			continue
		}
		if !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
	}
	return fields
}

func (c Cast) isExplicit(function string) bool { return slices.Contains(c.explicit, function) }

// isAt reports whether the mention is the type of such a cast: x::date, CAST(x AS date) or date(x).
func (c Cast) isAt(m Mention) bool {
	if m.Name == "with" && m.after == "timestamp" {
		return slices.Contains(c.types, "timestamptz")
	}
	inCast := len(m.inside) > 0 && m.inside[len(m.inside)-1] == "cast"
	casts := m.after == "::" || m.after == "as" && inCast || m.Call
	return casts && slices.Contains(c.types, m.Name) && !c.isExplicit(m.follows)
}
