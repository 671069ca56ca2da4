package catalog

import (
	"github.com/jackc/pgx/v5"

	"longshore.dev/longshore/internal/value"
)

// partsSQL lists what the columns' types are made of, at any depth. A domain has its base type for a part.
const partsSQL = `
	WITH RECURSIVE parts AS (
		SELECT 0::oid AS whole, ''::"char" AS form, 0 AS position, atttypid AS type, -1 AS modifier
		FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
		UNION
		SELECT t.oid, t.typtype, part.* FROM parts JOIN pg_type t ON t.oid = parts.type, LATERAL (
			SELECT 0, t.typbasetype, t.typtypmod WHERE t.typtype = 'd'
			UNION ALL SELECT 0, t.typelem, -1 WHERE t.typinput = 'pg_catalog.array_in'::regproc
			UNION ALL SELECT 0, rngsubtype, -1 FROM pg_range WHERE rngtypid = t.oid
			UNION ALL SELECT 0, rngtypid, -1 FROM pg_range WHERE rngmultitypid = t.oid
			UNION ALL SELECT attnum, atttypid, atttypmod FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped
		) part
	)
	SELECT whole, form::text, type, modifier, format_type(type, -1), CASE WHEN type = 'money'::regtype THEN 1000::money::text ELSE '' END
	FROM parts WHERE whole <> 0 ORDER BY whole, position`

// forms is by pg_type.typtype. The base types that have a part are arrays.
var forms = map[string]value.Form{"b": value.Array, "c": value.Composite, "r": value.Range, "m": value.Multirange}

// wholes holds the types that have parts, one level deep. Those with no Form are domains.
type wholes map[uint32]value.Type

func (d *description) readParts(rows pgx.Rows) error {
	all := wholes{}
	for rows.Next() {
		var oid uint32
		var form string
		var part value.Type
		if err := rows.Scan(&oid, &form, &part.OID, &part.Modifier, &part.Name, &part.Thousand); err != nil {
			return err
		}
		all[oid] = value.Type{Form: forms[form], Parts: append(all[oid].Parts, part)}
	}
	for _, column := range d.Columns {
		column.Type = all.resolve(column.Type)
	}
	return rows.Err()
}

func (all wholes) resolve(t value.Type) value.Type {
	whole := all[t.OID]
	if whole.Form == value.Scalar && whole.Parts != nil {
		return all.resolve(whole.Parts[0])
	}
	t.Form = whole.Form
	for _, part := range whole.Parts {
		if t.Form == value.Array {
			part.Modifier = t.Modifier
		}
		t.Parts = append(t.Parts, all.resolve(part))
	}
	return t
}
