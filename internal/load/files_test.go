package load_test

import (
	"strings"
	"testing"
)

const storedItems = `create table t (id int primary key, name text default 'new', note text);
	insert into t values (1, 'a', 'x'), (2, 'b', 'y')`

func TestQuotesAloneAreAnEmptyCellInAFileThatQuotesEveryCell(t *testing.T) {
	w := newWorld(t, storedItems)
	w.file("in.csv", `id,name,note`+"\n"+`"1","",""`+"\n"+`"2","c",""`+"\n")
	w.load("source: {path: in.csv}\noperation: Update\nemptyCells: Keep")
	w.has("select * from t order by id", "1|a|x\n2|c|y")
}

func TestOneCellWithNoQuotesAnywhereMakesQuotesAnEmptyText(t *testing.T) {
	w := newWorld(t, storedItems)
	w.file("in.csv", "id,name,note\n"+strings.Repeat(`"1","","z"`+"\n", 20000)+`"2",,"y"`+"\n")
	w.load("source: {path: in.csv}\noperation: Update\nemptyCells: Keep")
	w.has("select * from t order by id", "1||z\n2|b|y")
}

func TestAKeyThatARecordLacksIsNotSupplied(t *testing.T) {
	for name, content := range map[string]string{
		"in.jsonl": `{"id":1,"note":null}` + "\n" + `{"id":2,"name":"c"}` + "\n" + `{"id":3}`,
		"in.xml":   `<r><t><id>1</id><note/></t><t><id>2</id><name>c</name></t><t><id>3</id></t></r>`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, storedItems)
			w.file(name, content)
			w.load("source: {path: " + name + ", trim: true}\noperation: Upsert")
			w.has("select id, name, coalesce(note, 'null') from t order by id", "1|a|null\n2|c|y\n3|new|null")
		})
	}
}

func TestAColumnMayBeNamedLikeAFieldOfARejectFile(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, longshore_line text)")
	w.csv("longshore_line,id", "a,1")
	w.load("{}").gives("1 inserted")
	w.has("select * from t", "1|a")
}

func TestARecordKnowsItsFileAndLine(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, origin text, line int)")
	w.file("in.csv", "id\n\n7\n")
	w.load(`{source: {path: in.csv}, columns: [{name: origin, sql: 'upper(src."$file")'}, {name: line, from: $line}]}`)
	w.has("select * from t", "7|IN.CSV|3")
}

func TestAPointIsInDoubtAmongSemicolons(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, amount numeric)")
	w.csv("id;amount", "1;-1.200", "2;2.500")
	w.load("{}").fails("set source.decimalSeparator")
}

func TestXMLLinesSeeTheirInvoiceAndListsKeepTheirShape(t *testing.T) {
	w := newWorld(t, "create table t (order_no text, sku text primary key, colour text, tag text[])")
	w.file("in.xml", `<Invoice><OrderNo>A1</OrderNo>
		<Line><sku>a</sku><colour>red</colour><tag>x</tag></Line>
		<Line><sku>b</sku><colour>red</colour><colour>blue</colour></Line></Invoice>`)
	w.load("source: {path: in.xml}")
	w.has("select * from t order by sku", "A1|a|red|{x}", `A1|b|["red","blue"]|NULL`)
}

func TestTheSameBytesInAnotherFolderAreOtherRows(t *testing.T) {
	w := newWorld(t, "create table t (id int, region text default 'EU', primary key (id, region))")
	for _, region := range []string{"US", "JP"} {
		w.file("region="+region+"/part.csv", "id\n1\n")
		w.load("source: {path: region=" + region + "/part.csv}").gives("1 inserted")
	}
	w.has("select region from t order by 1", "JP", "US")
}

func TestAJSONStringStaysAStringInAJSONColumn(t *testing.T) {
	w := newWorld(t, "create table t (id int primary key, j jsonb)")
	w.file("in.jsonl", `{"id":1,"j":"123"}
		{"id":2,"j":"abc"}
		{"id":3,"j":123}
		{"id":4,"j":"{\"a\":1}"}`)
	w.load("source: {path: in.jsonl}").gives("4 inserted")
	w.has("select jsonb_typeof(j) from t order by id", "string", "string", "number", "object")
}

func TestARecordTakesWhatItLacksFromItsAncestorThoughAnotherHasIt(t *testing.T) {
	for name, content := range map[string]string{
		"in.jsonl": `{"orders":[{"currency":"EUR","lines":[{"sku":"a"},{"sku":"b","currency":"USD"}]},{"lines":[{"sku":"c"}]}]}`,
		"in.xml": `<r><order><currency>EUR</currency><line><sku>a</sku></line><line><sku>b</sku><currency>USD</currency></line></order>
			<order><line><sku>c</sku></line></order></r>`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "create table t (sku text primary key, currency text default 'GBP')")
			w.file(name, content)
			w.load("source: {path: " + name + "}").gives("3 inserted")
			w.has("table t order by 1", "a|EUR", "b|USD", "c|GBP")
		})
	}
}
