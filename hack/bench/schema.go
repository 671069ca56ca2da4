package main

import "fmt"

// The owner has no special right. The loader is the owner, and may also set session_replication_role.
func roles(password string) string {
	return fmt.Sprintf(`
create role owner login password '%s';
create role loader login password '%[1]s' in role owner;
grant set on parameter session_replication_role to loader;
`, password)
}

func parents(d dataset) string {
	return fmt.Sprintf(`
create table item (id integer primary key, item_no text not null unique);
create table location (id integer primary key, code text not null unique);
insert into item select n, 'SKU' || to_char(n, 'FM990000000') from generate_series(1, %d) n;
insert into location select n, 'S' || to_char(n, 'FM000') from generate_series(1, %d) n;
vacuum analyze item, location;
`, d.items(), locations)
}

const valueColumns = `
	unit_cost numeric(12,2) not null,
	unit_retail numeric(12,2) not null,
	stock integer not null,
	first_received date,
	updated_at timestamptz not null,
	status text not null,
	description text`

const (
	bareTable = `create table item_loc (item_id integer not null, loc_id integer not null,` + valueColumns + ");\n"
	addCheck  = "alter table item_loc add constraint stock_not_negative check (stock >= 0);\n"
	addKeys   = `
alter table item_loc add primary key (item_id, loc_id);
create index item_loc_by_location on item_loc (loc_id);
create index item_loc_by_update on item_loc (updated_at);
alter table item_loc
	add constraint item_exists foreign key (item_id) references item,
	add constraint location_exists foreign key (loc_id) references location;
`
	dropKeys = `
alter table item_loc drop constraint item_exists, drop constraint location_exists, drop constraint item_loc_pkey;
drop index item_loc_by_location, item_loc_by_update;
`
	emptyTable = bareTable + addCheck + addKeys
)

// fullTable needs the input byIDs.
var fullTable = bareTable + addCheck + copyFrom("item_loc", byIDs.name) + addKeys + "vacuum analyze item_loc;\n"

func copyFrom(table, file string) string {
	return fmt.Sprintf("\\copy %s from '%s' (format csv, header)\n", table, file)
}

// fingerprint covers a query's rows, and the indexes and constraints that a contender may have set aside.
func fingerprint(query string) string {
	return `
select count(*) || ' rows, hash ' || coalesce(sum(hashtextextended(t::text, 0)), 0) || ', schema ' || (
	select md5(coalesce(string_agg(definition, ';' order by definition), '')) from (
		select pg_get_indexdef(indexrelid) || indisvalid from pg_index where indrelid = 'item_loc'::regclass
		union all
		select pg_get_constraintdef(oid) from pg_constraint where conrelid = 'item_loc'::regclass
	) objects (definition))
from (` + query + `) t;
`
}
