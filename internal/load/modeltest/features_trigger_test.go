package modeltest

import "fmt"

// rowTrigger is SQL for a trigger whose function has this body, and then lets the row pass.
func rowTrigger(name, when, body string) string {
	return triggerFunction(name, body) + fmt.Sprintf("create trigger %s %s for each row execute function %[1]s();", name, when)
}

func triggerFunction(name, body string) string {
	return fmt.Sprintf("create function %s() returns trigger language plpgsql as $$ begin %s; return coalesce(new, old); end $$;",
		name, body)
}

// archiveTable is where rows are routed to. The oracle knows its name.
const archiveTable = "create table archive (k text, v int);"

const auditTable = "create table audit (op text, k text, v int, mark text);"

// Longshore may write a row on a cycle of lookups in two steps. The audit leaves out the second.
const auditRow = `
	if to_jsonb(new) -> 'boss_id' <> 'null' and to_jsonb(old) -> 'boss_id' = 'null' then
		if exists (select from audit where k is not distinct from new.k::text) then return null; end if;
	end if;
	` + logRow

const logRow = "insert into audit values (tg_op, coalesce(new.k, old.k), coalesce(new.v, old.v), coalesce(new.mark, old.mark))"

const policies = `alter table t enable row level security, force row level security;
	create policy reads on t for select using (true);
	create policy adds on t for insert with check (mark is distinct from 'denied');
	create policy changes on t for update using (mark is distinct from 'locked') with check (mark is distinct from 'denied');
	create policy removes on t for delete using (mark is distinct from 'locked')`

var triggerFeatures = []*feature{
	{
		name: "trigger that refuses", is: "late trigger",
		schema: rowTrigger("refuse", "before insert or update or delete on t", `
			if new.mark = 'raise' then raise 'no'; end if;
			if new.mark = 'state' then raise 'not now' using errcode = '55000'; end if;
			if old.mark = 'stuck' and current_user = 'loader' then raise 'stuck'; end if`),
		faults: marks("raise", "state", "stuck"),
	},
	{
		name: "trigger that refuses afterwards", is: "late trigger",
		schema: rowTrigger("regret", "after insert or update on t", "if new.mark = 'regret' then raise 'no'; end if"),
		faults: marks("regret"),
	},
	{
		name: "trigger that drops", group: "instead", is: "late trigger",
		schema: rowTrigger("drops", "before insert or update on t", "if new.mark = 'drop' then return null; end if"),
		faults: marks("drop"),
	},
	{
		name: "trigger that routes", group: "instead", is: "late trigger", excludes: "self",
		schema: archiveTable + rowTrigger("route", "before insert on t",
			"if new.mark = 'route' then insert into archive values (new.k, new.v); return null; end if"),
		faults: marks("route"),
	},
	{
		name: "rule that routes", group: "instead", is: "late rule", excludes: "self layout id draws",
		schema: archiveTable +
			"create rule route as on insert to t where new.mark = 'route' do instead insert into archive values (new.k, new.v)",
		faults: marks("route"),
	},
	{
		name: "rule that updates in place of a delete", group: "instead", is: "rule", needs: "deletes", excludes: "self dependants layout",
		percent: 15,
		columns: []string{"deleted boolean"},
		schema: archiveTable +
			"create rule soft as on delete to t do instead update t set deleted = true where k is not distinct from old.k",
	},
	{
		name: "trigger that changes a column", is: "trigger",
		columns: []string{"writes int"},
		schema:  rowTrigger("stamp", "before insert or update on t", "new.writes := coalesce(new.v, 0) + 1"),
	},
	{
		name: "trigger that changes a unique column", is: "late trigger", excludes: "partitioned unnamed hierarchy", needs: "key",
		columns: []string{"email text unique"},
		schema:  rowTrigger("tidy", "before insert or update on t", "new.email := lower(new.email)"),
		cells:   fields{"email": {"e#", "E#", "E@", "e@", ""}},
	},
	{
		name: "trigger that mends a row", is: "late trigger", needs: "required",
		schema: rowTrigger("mend", "before insert or update on t", "new.a := least(coalesce(new.a, 0), 89)"),
	},
	{
		name: "trigger that counts earlier rows", is: "late trigger", excludes: "self u w",
		columns: []string{"shelf int"},
		schema: rowTrigger("room", "before insert on t",
			"if (select count(*) from t where shelf = new.shelf) >= 3 then raise 'full'; end if"),
		cells: fields{"shelf": {"1", "2", ""}},
	},
	{
		name: "trigger that sees the rows before its own", is: "trigger", percent: 8,
		before: "create table sight (k text, seen bigint)",
		schema: rowTrigger("look", "after insert or update or delete on t",
			"insert into sight select coalesce(new.k, old.k), count(*) + coalesce(sum(v), 0) from t"),
		shown: hidden("sight.seen"), inTurn: map[string]string{"sight.seen": "seen"}, excludes: "self circular",
	},
	{
		name: "trigger that sees the created parents", is: "trigger", percent: 30, needs: "creates",
		columns: []string{"parents bigint"},
		schema:  rowTrigger("peek", "before insert on t", "new.parents := (select count(*) from parent)"),
		shown:   hidden("t.parents"), inTurn: map[string]string{"t.parents": "parents"},
	},
	{
		name: "trigger on one partition", is: "late", needs: "partitioned", percent: 40,
		schema: rowTrigger("local", "before insert or update on t_few", "if new.v = 20 then raise 'not here'; end if"),
	},
	{
		name: "audit trigger", group: "audit", percent: 20, is: "trigger audited",
		schema: auditTable + rowTrigger("audit", "after insert or update or delete on t", auditRow),
	},
	{
		name: "trigger that only logs", group: "audit", percent: 10, is: "trigger audited", excludes: "self",
		schema: auditTable + rowTrigger("audit", "after insert or update or delete on t", logRow),
	},
	{
		name: "trigger that logs in order", group: "audit", percent: 10, is: "trigger audited numberedLog", excludes: "self",
		schema: "create table audit (op text, k text, v int, mark text, id serial);" +
			rowTrigger("audit", "after insert or update on t", logRow),
		shown: hidden("audit.id"), inTurn: rank("audit", "id"),
	},
	{
		name: "second trigger on that log", percent: 30, needs: "numberedLog", excludes: "late",
		schema: rowTrigger("announce", "before insert on t", "insert into audit values ('soon', new.k)"),
	},
	{
		name: "trigger that numbers each change", is: "trigger", percent: 5, excludes: "self",
		before: "create sequence versions", columns: []string{"version int"},
		schema: rowTrigger("number", "before insert or update on t", "new.version := nextval('versions')"),
		shown:  hidden("t.version"), inTurn: rank("t", "version"),
	},
	{
		name: "audit trigger for each statement", group: "audit", is: "trigger", excludes: "inherited",
		schema: auditTable + triggerFunction("audit", "insert into audit select tg_op, k, v, mark from added") +
			"create trigger audit after insert on t referencing new table as added for each statement execute function audit()",
	},
	{
		name: "audit rule", group: "audit", is: "rule", excludes: "layout",
		schema: auditTable + "create rule audit as on insert to t do also insert into audit values ('rule', new.k, new.v, new.mark)",
	},
	{
		name: "audit trigger for replicas only", group: "audit", is: "trigger",
		schema: auditTable + rowTrigger("audit", "after insert or update or delete on t", auditRow) +
			"alter table t enable replica trigger audit",
	},
	{
		name: "audit trigger that the manifest disables", percent: 30, needs: "audited owner",
		manifest: "target: {disableTriggers: [audit]}",
	},
	{
		// In one transaction, it would refuse the whole import.
		name: "deferred trigger that refuses", is: "late trigger atCommit", needs: "chunked", excludes: "trial",
		schema: triggerFunction("at_commit", "if new.mark = 'commit' then raise 'no'; end if") +
			`create constraint trigger at_commit after insert or update on t initially deferred
				for each row execute function at_commit()`,
		faults: marks("commit"),
	},
	{name: "policies", is: "late", excludes: "removes", schema: policies, faults: marks("denied", "locked")},
	{
		// Longshore refuses to delete where a policy may hide rows that refer to the deleted one.
		name: "policies on removals", is: "late", needs: "removes", excludes: "hierarchy circular",
		schema: policies, faults: marks("denied", "locked"),
	},
}
