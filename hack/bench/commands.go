package main

// command times a command of the program after another contender has run, if there is one, on an empty table.
func command(name, about string, before *contender, c contender, inputs ...input) workload {
	c.name = "longshore"
	return workload{name: name, about: about, setup: emptyTable, inputs: inputs, before: before, contenders: []contender{c}}
}

var (
	loaded    = &contender{spec: load(byIDs) + exclusive}
	rejecting = &contender{spec: load(dirty) + exclusive + "maxRejects: 2%", exit: 4}
	holding   = &contender{spec: load(byIDs) + exclusive + "rules: [{name: active, check: new.status <> 'D', action: Hold}]", exit: 4}
	// init takes a file's table from its name.
	namedFile = input{name: "delivery/item_loc.csv"}
)

var commands = []workload{
	command("load", "load, with no manifest", nil, contender{args: "load ids.csv --table item_loc", role: "loader"}, byIDs),
	command("init", "init, from a folder of one file", nil, contender{args: "init delivery"}, namedFile),
	command("plan", "plan", nil, contender{args: "plan", spec: load(byIDs)}, byIDs),
	command("tune", "tune", nil, contender{args: "tune", spec: load(byIDs), role: "loader"}, byIDs),
	command("report", "report, as HTML", loaded, contender{args: "report bench -o html"}, byIDs),
	command("rejects", "rejects, of 1% of the rows, as CSV", rejecting, contender{args: "rejects bench -o -"}, dirty),
	command("release", "held release, of a fifth of the rows", holding, contender{args: "held release bench --all"}, byIDs),
	command("diff", "diff of two files, 2% changed", nil, contender{args: "diff ids.csv repriced.csv --key item_id,loc_id"}, byIDs, repriced),
	command("purge", "purge, of a run that rejected 1% of the rows", rejecting, contender{args: "purge --older-than-days 0 --keep 0"}, dirty),
	{
		name: "validate", about: "validate, with the start of its own server", inputs: []input{byIDs},
		setup:      emptyTable + "\\! pg_dump --schema-only --file schema.sql\n",
		contenders: []contender{{name: "longshore", args: "validate --schema schema.sql", spec: load(byIDs)}},
	},
	{
		name: "undo", about: "undo of a conversion", setup: fullTable, inputs: []input{byIDs},
		before:     &contender{kind: "ConversionRun", spec: toEuro},
		contenders: []contender{{name: "longshore", args: "undo bench"}},
	},
}
