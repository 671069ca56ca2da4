package main

// oneStep is a ConversionRun of a step, given as YAML without its name.
func oneStep(step string) contender {
	return contender{name: "longshore", kind: "ConversionRun", spec: "steps:\n- name: step\n  " + step}
}

func exportTo(file string) contender {
	return oneStep("export: {query: table item_loc, " + landing + ", path: " + file + "}")
}

func onFullTable(name, about string, contenders ...contender) workload {
	return workload{name: name, about: about, setup: fullTable, inputs: []input{byIDs}, contenders: contenders}
}

const (
	discontinue = "update item_loc set stock = 0 where status = 'D'"
	total       = "select sum(unit_cost) from item_loc"
	kuna        = "convert: {from: HRK, to: EUR, "
	amounts     = "table: item_loc, amounts: [{column: unit_cost}, {column: unit_retail}]"
)

var copyOut = script("\\copy item_loc to 'script.csv' (format csv, header)\n")

var steps = []workload{
	onFullTable("sql", "a sql step that updates a fifth of the rows", oneStep("sql: {run: "+discontinue+"}"), script(discontinue)),
	onFullTable("truncate", "a truncate step", oneStep("truncate: {tables: [item_loc]}"), script("truncate item_loc")),
	onFullTable("analyze", "an analyze step", oneStep("analyze: {tables: [item_loc]}"), script("analyze item_loc")),
	onFullTable("check", "a check step of two totals", oneStep("check: {sql: "+total+", equalsSql: "+total+"}"), script("select ("+total+") = ("+total+")")),
	onFullTable("export-csv", "an export step, to CSV", exportTo("out.csv"), copyOut),
	onFullTable("export-jsonl", "to JSONL; the script writes CSV", exportTo("out.jsonl"), copyOut),
	onFullTable("export-parquet", "to Parquet; the script writes CSV", exportTo("out.parquet"), copyOut),
	onFullTable("export-xlsx", "to XLSX, which needs -rows 1048575 or fewer; the script writes CSV", exportTo("out.xlsx"), copyOut),
	onFullTable("convert-chunked", "a Chunked conversion; only Longshore keeps the old values",
		oneStep(kuna+"writeMode: Chunked, tables: [{"+amounts+"}]}"), parallelUpdates(0)),
	onFullTable("balance", "a conversion that balances each item's rows",
		oneStep(kuna+"tables: [{"+amounts+", balance: {column: unit_cost, groupBy: [item_id]}}]}")),
}
