package objects

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A feature is one thing that a case may have.
type feature struct {
	name string
	// A case has one feature of each group. Any other is drawn with its chance, in percent, or with none only when wanted.
	group  string
	chance int
	// needs names features or kinds above it in the list. One that begins with ! must be absent.
	needs []string
	// kind is a name that it shares with others.
	kind  string
	apply func(*model)
}

type features []*feature

func (all features) have(name string) bool {
	return slices.ContainsFunc(all, func(f *feature) bool { return f.name == name || f.kind == name })
}

func (all features) admit(f *feature) bool {
	return !slices.ContainsFunc(f.needs, func(need string) bool {
		name, absent := strings.CutPrefix(need, "!")
		return all.have(name) == absent
	})
}

// drawFeatures takes the wanted ones where it can. rate scales the chances of the others, in percent.
func drawFeatures(random *rand.Rand, rate int, wanted []string) (chosen features) {
	drawn := map[string]bool{}
	for _, f := range allFeatures {
		if f.group == "" {
			isLucky := func() bool { return f.chance > 0 && random.IntN(10_000) < f.chance*rate && !isLeftOut(f) }
			if chosen.admit(f) && (slices.Contains(wanted, f.name) || isLucky()) {
				chosen = append(chosen, f)
			}
			continue
		}
		if drawn[f.group] {
			continue
		}
		drawn[f.group] = true
		var tickets features
		for _, other := range allFeatures {
			if other.group == f.group && chosen.admit(other) && !isLeftOut(other) {
				tickets = append(tickets, slices.Repeat(features{other}, max(other.chance, 1))...)
			}
		}
		if i := slices.IndexFunc(tickets, func(f *feature) bool { return slices.Contains(wanted, f.name) }); i >= 0 {
			chosen = append(chosen, tickets[i])
		} else if len(tickets) > 0 {
			chosen = append(chosen, pick(random, tickets...))
		}
	}
	return chosen
}

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }

func needs(names ...string) []string { return names }

func nothing(*model) {}

var allFeatures = slices.Concat(headFeatures, lineFeatures, relativeFeatures, columnFeatures, sqlFeatures, triggerFeatures, runFeatures)

func headWithID(definition, kind string) func(*model) {
	return func(m *model) {
		m.head.define("id "+definition+" primary key", "unique (order_no)")
		m.head.identity = []column{{name: "id", kind: kind}}
		m.head.target = []string{"key: [order_no]"}
	}
}

func operation(name string) func(*model) {
	return func(m *model) { m.head.operation = name }
}

var headFeatures = features{
	{name: "an order", group: "order", apply: func(m *model) {
		m.head.load("order_no", "text")
		m.head.load("customer", "varchar(5)")
		m.head.leave("remark", "text")
		m.head.key = []string{"order_no"}
	}},
	{name: "identity id", group: "head", apply: headWithID("int generated always as identity", "int")},
	{name: "serial id", group: "head", kind: "serial head", apply: headWithID("serial", "int")},
	{name: "uuid id", group: "head", apply: headWithID("uuid default gen_random_uuid()", "uuid")},
	{name: "natural key", group: "head", apply: func(m *model) {
		m.head.define("primary key (order_no)")
		m.head.identity = []column{{name: "order_no", kind: "text"}}
	}},
	{name: "composite key", group: "head", apply: func(m *model) {
		m.head.load("region", "int")
		m.head.define("primary key (region, order_no)")
		m.head.key = []string{"region", "order_no"}
		m.head.identity = []column{{name: "region", kind: "int"}, {name: "order_no", kind: "text"}}
	}},

	{name: "Upsert", group: "operation", chance: 8, apply: operation("Upsert")},
	{name: "Insert", group: "operation", chance: 2, apply: operation("Insert")},
	{name: "Update", group: "operation", apply: operation("Update")},
	{name: "Replace", group: "operation", chance: 2, apply: operation("Replace")},
	{name: "Delete", group: "operation", apply: operation("Delete")},
	{
		// The oracle still finds an order by its number, so none may be stored.
		name: "orders with no key", kind: "empty tables", needs: needs("serial id", "Insert"),
		apply: func(m *model) {
			m.head.definitions = slices.DeleteFunc(m.head.definitions, func(d string) bool { return d == "unique (order_no)" })
			m.head.target = nil
		},
	},
	{name: "orders name their operation", chance: 12, needs: needs("Upsert"), apply: func(m *model) {
		m.head.operationField = "action"
		m.head.fields = append(m.head.fields, "action")
	}},
	{name: "where on orders", chance: 15, apply: func(m *model) {
		m.head.set(`where: "src.customer is distinct from 'skip'"`)
		m.head.skips = func(c cells) bool { return c["customer"] == "skip" }
	}},
}

// keyWithin gives a child a key within its parent. how is "primary key" or "unique".
func keyWithin(p *part, how, name string) {
	p.key = []string{name}
	p.define(fmt.Sprintf("%s (%s, %s)", how, commas(names(p.link)), name))
}

func serialID(p *part) {
	p.define("id serial primary key")
	p.identity = []column{{name: "id", kind: "int"}}
}

var lineFeatures = features{
	{name: "lines", group: "lines", apply: func(m *model) {
		m.attach(m.lines, m.head)
		m.lines.load("line_no", "int")
		m.lines.load("code", "text")
		m.lines.load("qty", "int")
		m.lines.leave("memo", "text")
		m.lines.check("qty", "> 0")
	}},
	{name: "lines with an id and a key", group: "line key", chance: 2, kind: "numbered lines", apply: func(m *model) {
		serialID(m.lines)
		keyWithin(m.lines, "unique", "line_no")
	}},
	{name: "lines with a composite key", group: "line key", chance: 2, kind: "numbered lines", apply: func(m *model) {
		keyWithin(m.lines, "primary key", "line_no")
		m.lines.identity = append(slices.Clone(m.lines.link), column{name: "line_no", kind: "int"})
	}},
	{name: "lines with a key and no index", group: "line key", kind: "numbered lines", apply: func(m *model) {
		serialID(m.lines)
		m.lines.key = []string{"line_no"}
		m.lines.target = []string{"key: [line_no]"}
	}},
	{name: "lines with a global key", group: "line key", chance: 2, apply: func(m *model) {
		m.lines.define("primary key (code)")
		m.lines.key = []string{"code"}
		m.lines.isGlobal = true
		m.lines.identity = []column{{name: "code", kind: "text"}}
	}},
	{name: "lines with only an id", group: "line key", kind: "keyless lines", apply: func(m *model) { serialID(m.lines) }},
	{name: "bare lines", group: "line key", kind: "keyless lines", apply: nothing},

	{name: "lines in the same records", group: "line origin", chance: 2, apply: nothing},
	{name: "lines in their own source", group: "line origin", apply: func(m *model) { m.lines.origin = ownSource }},
	{name: "lines in a list", group: "line origin", apply: func(m *model) { m.lines.origin = list }},
	{name: "groupBy on lines", chance: 50, needs: needs("!lines in a list"), apply: func(m *model) { m.lines.grouped = true }},

	{name: "lines are upserted", chance: 60, needs: needs("!Upsert", "!Delete"), apply: func(m *model) { m.lines.operation = "Upsert" }},
	{name: "lines name their operation", chance: 12, needs: needs("Upsert", "!keyless lines"), apply: func(m *model) {
		m.lines.operationField = "line_action"
		m.lines.fields = append(m.lines.fields, "line_action")
	}},
	{name: "keyless lines are not updated", group: "keyless update", needs: needs("keyless lines", "Update"), apply: func(m *model) {
		m.lines.operation = "Upsert"
	}},
	{name: "optional lines", chance: 25, apply: func(m *model) { m.lines.optional = true }},
	{name: "missing lines are deleted", chance: 40, kind: "missing lines", needs: needs("!Delete"), apply: func(m *model) {
		m.lines.missing = "Delete"
	}},
	{name: "missing lines are marked", chance: 25, kind: "missing lines", needs: needs("!Delete", "!missing lines"), apply: func(m *model) {
		m.lines.missing = "Update"
		m.lines.add(column{name: "active", kind: "boolean", manifest: `value: "true"`, plain: "true"})
	}},
	{name: "lines are appended", chance: 30, needs: needs("keyless lines", "!missing lines"), apply: nothing},
	{name: "where on lines", chance: 20, apply: func(m *model) {
		m.lines.set(`where: "src.qty is distinct from '8'"`)
		m.lines.skips = func(c cells) bool { return c["qty"] == "8" }
	}},
	{name: "the first line wins", chance: 15, needs: needs("!keyless lines"), apply: func(m *model) { m.lines.duplicates = "First" }},
	{name: "the last line wins", chance: 15, needs: needs("!keyless lines"), apply: func(m *model) { m.lines.duplicates = "Last" }},
}

var relativeFeatures = features{
	{name: "taxes", chance: 50, needs: needs("!bare lines"), apply: func(m *model) {
		m.attach(m.taxes, m.lines)
		m.taxes.load("tax_kind", "text")
		m.taxes.load("rate", "int")
		m.taxes.check("rate", "< 100")
		keyWithin(m.taxes, "primary key", "tax_kind")
		if m.isNested() {
			m.taxes.origin = list
		}
	}},
	{name: "taxes in their own source", chance: 30, needs: needs("taxes"), apply: func(m *model) { m.taxes.origin = ownSource }},
	{name: "optional taxes", chance: 30, needs: needs("taxes"), apply: func(m *model) { m.taxes.optional = true }},
	{name: "missing taxes", chance: 50, needs: needs("taxes", "!Delete"), apply: func(m *model) { m.taxes.missing = "Delete" }},

	{name: "cards", chance: 50, apply: func(m *model) {
		m.attach(m.cards, m.head)
		m.cards.load("ref", "text")
		m.cards.load("paid", "int")
		m.cards.check("paid", "> 0")
		if m.head.operation == "Update" {
			m.cards.operation = "Upsert"
		}
		if m.isNested() {
			m.cards.origin = list
		}
	}},
	{name: "cards in their own source", chance: 50, needs: needs("cards"), apply: func(m *model) { m.cards.origin = ownSource }},
	{name: "cards with an id", chance: 50, needs: needs("cards"), apply: func(m *model) { serialID(m.cards) }},
	{name: "cards with a key", chance: 50, needs: needs("cards"), apply: func(m *model) { keyWithin(m.cards, "unique", "ref") }},
	{name: "optional cards", chance: 25, needs: needs("cards"), apply: func(m *model) { m.cards.optional = true }},
	{name: "missing cards", chance: 60, needs: needs("cards", "!Delete"), apply: func(m *model) { m.cards.missing = "Delete" }},
	{name: "cash in the cards' table", chance: 30, needs: needs("cards"), apply: func(m *model) {
		m.attach(m.cash, m.head)
		m.cash.origin = m.cards.origin
		m.cash.key = m.cards.key
		m.cash.rules = m.cards.rules
		m.cash.missing = m.cards.missing
		m.cash.operation = m.cards.operation
		m.cash.fields = []string{"cash_ref", "cash_paid"}
		if m.cash.origin == sameRecords {
			m.cash.set("ignoreFields: [ref, paid]")
		}
		m.cash.add(column{name: "ref", kind: "text", manifest: "from: cash_ref", plain: "{cash_ref}"})
		m.cash.add(column{name: "paid", kind: "int", manifest: "from: cash_paid", plain: "{cash_paid}"})
		for _, p := range []*part{m.cards, m.cash} {
			p.add(column{name: "means", kind: "text", manifest: "value: " + p.name, plain: "'" + p.name + "'"})
			p.own = "means = '" + p.name + "'"
		}
	}},
	{name: "no two payments of one sum", chance: 50, needs: needs("cards with a key", "cash in the cards' table"), apply: func(m *model) {
		m.cards.define("unique (paid)")
		m.cards.target = []string{"key: [" + commas(names(m.cards.link)) + ", ref]"}
		m.cash.target = m.cards.target
	}},
	{name: "expand on cards", chance: 30, needs: needs("cards", "!cards with a key", "!cash in the cards' table"), apply: func(m *model) {
		m.cards.expands = true
		m.cards.fields = append(m.cards.fields, "parts")
		m.cards.set(`expand: {sql: "select generate_series(1, src.parts::int) as instalment"}`)
		m.cards.add(column{name: "instalment", kind: "int", plain: "{instalment}"})
	}},
}

// unique adds an index to the lines, which must not be taken for their key.
func unique(m *model, definition string) {
	m.lines.define(definition)
	if !m.lines.isGlobal {
		m.lines.target = []string{"key: [line_no]"}
	}
}

var columnFeatures = features{
	{name: "unique within an order", chance: 25, needs: needs("!keyless lines"), apply: func(m *model) {
		m.lines.load("slot", "int")
		unique(m, "unique ("+commas(names(m.lines.link))+", slot)")
	}},
	{name: "unique across orders", chance: 25, needs: needs("!keyless lines"), apply: func(m *model) {
		m.lines.load("serial_no", "int")
		unique(m, "unique (serial_no)")
	}},
	{name: "an exclusion across orders", needs: needs("!unique across orders"), apply: func(m *model) {
		m.lines.load("serial_no", "int")
		m.lines.define("exclude (serial_no with =)")
	}},
	{name: "deferred keys", chance: 15, apply: nothing},
	{name: "one sequence", chance: 50, needs: needs("serial id", "lines with an id and a key"), apply: func(m *model) {
		m.after = append(m.after, "alter table line alter id set default nextval('head_id_seq')")
		m.idsInOneOrder = true
	}},
	{name: "a lookup", chance: 30, apply: func(m *model) {
		m.before = append(m.before, "create table item (id int primary key, sku text unique); insert into item values (1, 'A'), (2, 'B')")
		m.lines.fields = append(m.lines.fields, "sku")
		m.lines.define("foreign key (item_id) references item")
		m.lines.add(column{
			name: "item_id", kind: "int", manifest: "lookup: {table: item, match: {sku: sku}, select: id}",
			plain: "oracle.found((select id from item where sku = {sku}), {sku})",
		})
	}},
	{name: "a lookup that creates", chance: 20, apply: func(m *model) {
		m.before = append(m.before, "create table brand (id serial primary key, name text unique)")
		m.lines.fields = append(m.lines.fields, "brand")
		m.lines.define("foreign key (brand_id) references brand")
		m.lines.add(column{
			name: "brand_id", kind: "int", manifest: "lookup: {table: brand, match: {name: brand}, select: id, onMissing: Create}",
			plain: "coalesce((select id from brand where name = {brand}), -right({brand}, 1)::int)", creating: "oracle.brand({brand})",
		})
	}},
	{name: "a lookup in a sibling", chance: 40, needs: needs("cards", "!cash in the cards' table", "lines with a global key"), apply: func(m *model) {
		m.cards.fields = append(m.cards.fields, "for_code")
		m.cards.add(column{
			name: "for_line", kind: "int", manifest: "lookup: {table: line, match: {code: for_code}, select: line_no}",
			plain: "oracle.found((select line_no from line where code = {for_code}), {for_code})",
		})
	}},
	{
		name: "a line refers to another order", chance: 40, needs: needs("natural key", "!Delete", "!orders name their operation"),
		apply: func(m *model) {
			m.lines.load("replaces", "text")
			m.lines.define("foreign key (replaces) references head")
			m.lines.set("via: [head_order_no]")
		},
	},
}

// rowRule adds a rule against one quantity.
func rowRule(action, qty string) func(*model) {
	return func(m *model) {
		m.lines.rules = append(m.lines.rules, rule{action: action, check: "new.qty <> " + qty, plain: "{new.qty}::int <> " + qty})
	}
}

// linesOfHead is the oracle's SQL for what the manifest calls lines.
func linesOfHead(m *model) string {
	from := "line where " + m.lines.refersTo("head.%s")
	if m.lines.missing == "Update" {
		from += " and active"
	}
	return from
}

// total adds a column of the order that is worked out from its lines.
func total(name, expression string) func(*model) {
	return func(m *model) {
		m.head.add(column{
			name: name, kind: "int", when: afterChildren, manifest: fmt.Sprintf(`sql: "select %s from lines"`, expression),
			plain: fmt.Sprintf("(select %s from %s)", expression, linesOfHead(m)),
		})
	}
}

var sqlFeatures = features{
	{name: "a rule rejects lines", chance: 20, apply: rowRule("Reject", "9")},
	{name: "a rule skips lines", chance: 15, apply: rowRule("Skip", "7")},
	{name: "a rule warns of lines", chance: 15, apply: rowRule("Warn", "6")},
	{name: "a rule holds lines", chance: 15, apply: rowRule("Hold", heldQty)},
	{name: "lines are numbered", chance: 15, needs: needs("numbered lines"), apply: func(m *model) {
		m.lines.fields = m.lines.fields[1:]
		m.lines.columns[0] = column{name: "line_no", kind: "int", manifest: "from: $number", plain: "{#}"}
	}},
	{name: "a line copies from its order", chance: 25, apply: func(m *model) {
		m.lines.add(column{name: "buyer", kind: "text", manifest: "from: parent.customer", plain: "{parent.customer}"})
	}},
	{name: "a line has a label", chance: 15, apply: func(m *model) {
		m.lines.add(column{
			name: "label", kind: "text", manifest: `sql: 'parent.order_no || ''/'' || src."$number"'`, plain: "{parent.order_no} || '/' || {#}",
		})
	}},
	{name: "a line counts the stored lines", chance: 8, apply: func(m *model) {
		const sql = "(select count(*) from head) * 1000 + (select count(*) from line)"
		m.lines.add(column{name: "earlier", kind: "int", when: onInsert, manifest: `writeOn: Insert, sql: "` + sql + `"`, plain: sql})
	}},
	{name: "a total", chance: 25, apply: total("total", "coalesce(sum(qty), 0)")},
	{name: "a limit on the total", chance: 40, needs: needs("a total"), apply: func(m *model) { m.head.define("check (total <> 6)") }},
	{name: "a primary line", chance: 40, needs: needs("lines with an id and a key"), apply: func(m *model) {
		total("main_id", "min(id) filter (where line_no = 1)")(m)
		m.after = append(m.after, "alter table head add foreign key (main_id) references line")
	}},
	{name: "a rule over the lines", chance: 20, apply: func(m *model) {
		m.head.rules = append(m.head.rules, rule{
			action: "Reject", when: afterChildren, check: "(select sum(qty) from lines) % 7 <> 0",
			plain: "(select sum(qty) from " + linesOfHead(m) + ") % 7 <> 0",
		})
	}},
	{name: "a line sums its taxes", chance: 25, needs: needs("taxes"), apply: func(m *model) {
		m.lines.add(column{
			name: "taxed", kind: "int", when: afterChildren, manifest: `sql: "select sum(rate) from taxes"`,
			plain: "(select sum(rate) from tax where " + m.taxes.refersTo("line.%s") + ")",
		})
	}},
}

// trigger adds one. on is all between its name and FOR EACH ROW.
func (m *model) trigger(name, on, body string) {
	m.after = append(m.after,
		fmt.Sprintf("create function %s() returns trigger language plpgsql as $$ begin %s; return new; end $$", name, body),
		fmt.Sprintf("create trigger %s %s for each row execute function %[1]s()", name, on))
}

var triggerFeatures = features{
	{name: "a trigger refuses lines", chance: 25, apply: func(m *model) {
		m.trigger("refuse", "before insert or update on line", "if new.qty = 13 then raise 'unlucky'; end if")
	}},
	{name: "a trigger sets a line's column", chance: 12, needs: needs("!bare lines"), apply: func(m *model) {
		m.lines.leave("doubled", "int")
		m.trigger("doubles", "before insert or update on line", "new.doubled := 2 * new.qty")
	}},
	{name: "a trigger sets the customer", chance: 12, apply: func(m *model) {
		m.trigger("shouts", "before insert or update on head", "new.customer := upper(new.customer)")
	}},
	{name: "a trigger keeps a total", chance: 12, needs: needs("!Replace"), apply: func(m *model) {
		m.head.leave("kept", "int")
		set := "update head set kept = coalesce(kept, 0) %s %s.qty where " + m.lines.refersTo("head.%s")
		of := func(sign, row string) string {
			return strings.ReplaceAll(fmt.Sprintf(set, sign, row), "head_", row+".head_")
		}
		m.trigger("keeps", "after insert or update or delete on line", of("-", "old")+"; "+of("+", "new"))
	}},
	{name: "a trigger counts the stored lines", chance: 8, apply: func(m *model) {
		m.head.leave("seen", "int")
		m.trigger("sees", "before insert on head", "new.seen := (select count(*) from line)")
	}},
	{name: "a deferred trigger judges the order", chance: 10, apply: func(m *model) {
		sum := "(select sum(qty) from line where " + m.lines.refersTo("new.%s") + ")"
		m.after = append(m.after,
			"create function judges() returns trigger language plpgsql as $$ begin if "+sum+" % 5 = 0 then raise 'round'; end if; return null; end $$",
			"create constraint trigger judges after insert on head initially deferred for each row execute function judges()")
	}},
	{name: "a disabled trigger", chance: 8, apply: func(m *model) {
		m.trigger("silenced", "before insert on line", "if not oracle.is_at_work() then raise 'fired'; end if")
		m.lines.target = append(m.lines.target, "disableTriggers: [silenced]")
	}},
}

var runFeatures = features{
	{name: "a superuser", chance: 40, apply: nothing},
	{name: "empty tables", chance: 12, apply: nothing},
	{name: "changesOnly", chance: 20, needs: needs("Upsert", "!empty tables", "!lines are appended"), apply: func(m *model) {
		m.head.set("changesOnly: {}")
	}},
	{name: "a trial first", chance: 10, apply: nothing},
	{name: "an interruption", chance: 35, apply: nothing},
}
