package modeltest

const parents = `create table parent (id serial primary key, code text check (code <> 'bad'));
	insert into parent (code) values ('a'), ('b'), ('twice'), ('twice')`

// lookUpParent finds parent_id by the field code. options is YAML.
func lookUpParent(name, options, tags string) *feature {
	return &feature{
		name: name, group: "parent", is: tags,
		before:   parents,
		columns:  []string{"parent_id int references parent"},
		manifest: "columns: [{name: parent_id, lookup: {table: parent, match: {code: code}, select: id, " + options + "}}]",
		cells:    fields{"code": {"a", "a", "b", ""}},
		faults:   fields{"code": {"new", "new@", "twice", "bad"}},
		shown: map[string]string{
			"parent.id":   "null",
			"t.parent_id": "(select code from parent where id = t.parent_id)",
		},
	}
}

// lookUpOwnTable finds boss_id by the tag of another row, which may be stored, new, or about to get that tag.
func lookUpOwnTable(name, onMissing, tags, excludes string) *feature {
	return &feature{
		name: name, group: "self", is: "seeks waits " + tags, needs: "id numbered unique", excludes: "swaps " + excludes,
		columns:  []string{"tag text", "boss_id int"},
		data:     "update t set tag = 'old' || tag where k % 4 = 0",
		manifest: "columns: [{name: boss_id, lookup: {table: t, match: {tag: boss}, select: id, onMissing: " + onMissing + "}}]",
		cells:    fields{"tag": {"v#"}, "boss": {"v<", "v<", "v<", "v@", ""}},
		shown: map[string]string{
			"t.boss_id": "case when boss_id is not null then concat('k=', (select k from public.t boss where id = t.boss_id)) end",
		},
	}
}

// A cycle that runs through both a reference and a unique value can be written in some orders only, if one of
// them is deferred. No order is promised, so those are not drawn together.
func referToOwnTable(name, options, excludes string) *feature {
	return &feature{
		name: name, group: "self", is: "hierarchy", needs: "numbered unique", excludes: "inherited swaps " + excludes,
		columns: []string{"up int"}, schema: "alter table t add foreign key (up) references t (k) " + options,
		cells: fields{"up": {"<", "<", "@", "", ""}},
	}
}

func dependants(name, options string) *feature {
	return &feature{
		name: name, group: "dependants", percent: 25, needs: "numbered unique removes", excludes: "inherited",
		schema: `create table child (no int primary key, k int references t (k) ` + options + `, slot int, unique (k, slot));
			create table leaf (child int references child)`,
		data: `insert into child select k, k, k % 4 from t where k % 3 > 0;
			insert into leaf select no from child where no % 5 = 0`,
	}
}

var referenceFeatures = []*feature{
	{
		name: "foreign key", group: "parent", percent: 20,
		before: parents, columns: []string{"p int references parent"},
		cells: fields{"p": {"1", "2", ""}}, faults: fields{"p": {"9"}},
	},
	{
		name: "deferred foreign key", group: "parent",
		before: parents, columns: []string{"p int references parent deferrable initially deferred"},
		cells: fields{"p": {"1", "2", ""}}, faults: fields{"p": {"9"}},
	},
	{
		name: "foreign key on a default", group: "parent", percent: 5, is: "late",
		before: parents, columns: []string{"p int default length(current_user) / 6 references parent"},
		data: "update t set p = 2; delete from parent where id = 1",
	},
	lookUpParent("lookup that creates", "onMissing: Create", "late creates"),
	lookUpParent("lookup", "", ""),
	lookUpParent("lookup that sets NULL", "onMissing: SetNull", "blurs"),
	lookUpParent("lookup that holds", "onMissing: Hold, onAmbiguous: Hold", ""),

	referToOwnTable("foreign key to its own table", "", ""),
	referToOwnTable("deferred foreign key to its own table", "deferrable initially deferred", "u w"),
	referToOwnTable("cascading foreign key to its own table", "on delete cascade", ""),
	lookUpOwnTable("lookup in its own table", "Reject", "", ""),
	// If a row can do without its parent, and both want one unique value, either may have it.
	lookUpOwnTable("lookup in its own table that sets NULL", "SetNull", "blurs", "u w"),
	lookUpOwnTable("lookup in its own table that holds", "Hold", "", ""),
	{
		name: "foreign key behind that lookup", percent: 60, is: "hierarchy", needs: "seeks",
		schema: "alter table t add foreign key (boss_id) references t (id)",
	},
	{
		name: "SQL on that lookup", percent: 30, needs: "seeks",
		columns: []string{"linked boolean"}, manifest: "columns: [{name: linked, sql: new.boss_id is not null}]",
	},
	{
		name: "inheriting from its own table", group: "self", is: "blurs waits", needs: "numbered unique", excludes: "u w",
		columns:  []string{"unit text"},
		manifest: "inherit: [{table: t, match: {k: model}, columns: [unit], onMissing: Skip}]",
		cells:    fields{"model": {"<", "<", ""}, "unit": {"", "", "kg#"}},
	},
	{
		name: "inheriting from rows that match as it does", group: "self", is: "blurs waits", needs: "numbered unique", excludes: "u w",
		columns:  []string{"family text", "unit text"},
		manifest: "inherit: [{table: t, match: {family: family}, columns: [unit]}]",
		cells:    fields{"family": {"f"}, "unit": {"", "kg", "kg", "kg", "kg"}},
	},
	{
		name: "inheriting from a template", is: "blurs",
		before:   "create table template (name text, tax int); insert into template values ('food', 5), ('free', null)",
		columns:  []string{"tax int"},
		manifest: "inherit: [{table: template, match: {name: kind}, columns: [tax]}]",
		cells:    fields{"kind": {"food", "free", ""}, "tax": {"", "", "25"}}, faults: fields{"kind": {"unknown"}},
	},

	dependants("dependants", ""),
	dependants("dependants that would cascade", "on delete cascade"),
	dependants("dependants under a deferred key", "deferrable initially deferred"),
	dependants("dependants that would be set NULL", "on delete set null"),
	{
		name: "a row refers back to its dependant", is: "circular", percent: 20, needs: "dependants",
		columns: []string{"main int"}, schema: "alter table t add foreign key (main) references child",
		data: "update t set main = k where k in (select no from child) and k % 2 = 0",
	},
	{
		name: "a dependant that cannot be changed", is: "late", needs: "dependants",
		schema: rowTrigger("guard", "before update or delete on child", "if old.no % 7 = 0 then raise 'guarded'; end if"),
	},
}
