package main

// mappings make a row from more than its own cells.
var mappings = []workload{
	{
		name: "query", about: "source.query, from an interface table", inputs: []input{byIDs},
		setup: emptyTable + "create table interface (like item_loc);\n" + copyFrom("interface", byIDs.name) + "vacuum analyze interface;\n",
		contenders: []contender{
			{name: "longshore", spec: "source: {query: table interface}\ntarget: {table: item_loc}\nstatistics: {gather: Never}", role: "loader"},
			script("insert into item_loc table interface"),
		},
	},
	operation{
		name: "expand", about: "expand; a list of stores in each row", table: "item_loc", setup: "truncate item_loc;\n",
		rows: `select item_id, string_agg(loc_id::text, ' ') as stores, min(unit_cost) as unit_cost, max(unit_retail) as unit_retail, ` +
			`max(stock) as stock, max(updated_at) as updated_at, min(status) as status from item_loc group by 1`,
		spec: `expand: {sql: "select string_to_table(src.stores, ' ') as loc_id"}`,
		sql: `insert into item_loc (item_id, loc_id, unit_cost, unit_retail, stock, updated_at, status)
select item_id, string_to_table(stores, ' ')::integer, unit_cost, unit_retail, stock, updated_at, status from stage`,
	}.workload(),
	operation{
		name: "inherit", about: "inherit; each row takes its item's description", table: "item_loc", rows: restocked,
		setup: "truncate item_loc; alter table item add description text; update item set description = md5(item_no);\n",
		spec:  "inherit: [{table: item, match: {id: item_id}, columns: [description]}]",
		sql: `insert into item_loc (item_id, loc_id, unit_cost, unit_retail, stock, updated_at, status, description)
select s.*, description from stage s join item on id = item_id`,
	}.workload(),
	operation{
		name: "create", about: "a lookup that creates a parent for every tenth row", table: "item_loc",
		rows: "select *, 'B' || item_id as brand from (" + restocked + ") r",
		setup: `truncate item_loc; create table brand (id integer generated always as identity primary key, name text not null unique);
alter table item_loc add brand_id integer references brand;
`,
		spec: "columns: [{name: brand_id, lookup: {table: brand, match: {name: brand}, select: id, onMissing: Create}}]",
		sql: `insert into brand (name) select distinct brand from stage;
insert into item_loc (item_id, loc_id, unit_cost, unit_retail, stock, updated_at, status, brand_id)
select item_id, loc_id, unit_cost, unit_retail, stock, updated_at, status, id from stage join brand on name = brand`,
		proof: "select item_id, loc_id, stock, name from item_loc join brand on id = brand_id",
	}.workload(),
	hierarchy("tree", "ten to a parent", "id / 10"),
	hierarchy("chain", "one to a parent", "id - 1"),
}

// hierarchy loads a row for each item, with a parent that is known by its code alone.
func hierarchy(name, about, parent string) workload {
	return operation{
		name: name, about: "a tenth of the rows, which look each other up: " + about, table: "unit",
		rows:  "select 'U' || id as code, 'U' || nullif(" + parent + ", 0) as parent from item",
		setup: "create table unit (id integer generated always as identity primary key, code text not null unique, parent_id integer references unit);\n",
		spec:  "columns: [{name: parent_id, lookup: {table: unit, match: {code: parent}, select: id}}]",
		sql: `insert into unit (code) select code from stage; analyze unit;
update unit u set parent_id = p.id from stage s join unit p on p.code = s.parent where u.code = s.code`,
		proof: "select u.code, p.code as parent from unit u left join unit p on p.id = u.parent_id",
	}.workload()
}
