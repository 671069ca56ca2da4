package catalog

// sequenceSQL is the OID of the sequence that supplies column a, whose default is def.
//
// A default must be one call of nextval, perhaps cast. The server records which sequence it uses only if the
// argument is a regclass constant. Old schemas have nextval('s'::text), which finds the sequence on each call.
const sequenceSQL = `CASE
	WHEN def.sql ~ '^\(*nextval\(''([^'']|'''')+''::regclass\)` + castsPattern + `' THEN (
		SELECT min(refobjid) FROM pg_depend
		WHERE classid = def.class AND objid = def.holder AND refclassid = 'pg_class'::regclass AND refobjsubid = 0)
	WHEN def.sql ~ '^\(*nextval\(\(+''([^'']|'''')+''::[a-z ]+(\)::[a-z ]+)+\)` + castsPattern + `' THEN (
		SELECT min(s.oid) FROM pg_class s JOIN pg_namespace n ON n.oid = s.relnamespace,
		     parse_ident(replace(substring(def.sql, '''(.+)'''), '''''', ''''), false) written
		WHERE s.relkind = 'S' AND (written = ARRAY[n.nspname, s.relname]::text[]
		                           OR written = ARRAY[s.relname]::text[] AND pg_table_is_visible(s.oid)))
	WHEN def.sql IS NULL OR def.sql ~ '^\(*nextval\(\(pg_get_serial_sequence\([^()]+\)\)::regclass\)` + castsPattern + `' THEN (
		SELECT min(objid) FROM pg_attribute root
		JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = root.attrelid AND refobjsubid = root.attnum
		WHERE root.attrelid = coalesce(pg_partition_root(a.attrelid), a.attrelid) AND root.attname = a.attname
		  AND classid = 'pg_class'::regclass AND (SELECT relkind FROM pg_class WHERE oid = objid) = 'S')
	END`

// castsPattern matches the casts, if any, with which the server's text of a default ends.
const castsPattern = `(\)::[^()]+(\([0-9,]+\))?)*$`
