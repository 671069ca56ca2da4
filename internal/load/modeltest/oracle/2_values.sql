-- From a line's cells to the values that it gives: fields, lookups, inherit, default, sql and rules, in that order.

-- The unsettled line that will put a value in a column of t.
create function oracle.provider(column_name text, value text) returns oracle.line language plpgsql as $$
begin
    return (
        select line from oracle.line
        where verdict is null and op not in ('Delete', 'Merge') and cells ->> column_name = value
        order by no limit 1);
end $$;

-- The rows that a search finds for a line, or null if it has nothing to search for.
create function oracle.search(search jsonb, line oracle.line) returns jsonb[] language plpgsql as $$
declare
    condition text;
begin
    select string_agg(format('t.%I = %L', name, line.cells ->> field), ' and ') into condition
    from jsonb_each_text(search -> 'match') match(name, field)
    having count(line.cells ->> field) > 0;
    if condition is null then
        return null;
    end if;
    -- A row whose delete still waits is as good as gone.
    return array(
        select found_row from unnest(oracle.select_rows(search ->> 'table', condition || ' and ' || coalesce(search ->> 'where', 'true'))) found_row
        where search ->> 'table' <> 't' or (oracle.remover(found_row)).no is null);
end $$;

-- The unsettled line that a search in t itself is for.
create function oracle.sought_line(search jsonb, line oracle.line) returns oracle.line language plpgsql as $$
begin
    return (
        select oracle.provider(name, line.cells ->> field)
        from jsonb_each_text(search -> 'match') match(name, field)
        where search ->> 'table' = 't');
end $$;

-- Where the row is refused, it returns an id that no row has. The foreign key then refuses the line, if it comes to be written.
create function oracle.create_sought(lookup jsonb, line oracle.line) returns text language plpgsql as $$
declare
    created text;
begin
    execute (
        select format('insert into %s (%s) values (%s) returning %I', lookup ->> 'table',
                      string_agg(quote_ident(name), ', '), string_agg(quote_nullable(line.cells ->> field), ', '),
                      lookup ->> 'select')
        from jsonb_each_text(lookup -> 'match') match(name, field))
    into created;
    return created;
exception when check_violation then
    return '-1';
end $$;

create function oracle.look_up(lookup jsonb, line oracle.line, obeys boolean) returns text language plpgsql as $$
declare
    selected text := lookup ->> 'select';
    matches  jsonb[] := oracle.search(lookup, line);
    sought   oracle.line := oracle.sought_line(lookup, line);
    action   text := coalesce(lookup ->> 'onMissing', 'Reject');
begin
    if cardinality(matches) > 1 then
        action := coalesce(lookup ->> 'onAmbiguous', 'Reject');
    elsif matches is null or cardinality(matches) = 1 then
        return matches[1] ->> selected;
    elsif sought.promised is not null then
        return sought.promised ->> selected;
    elsif sought.no is not null then
        perform oracle.await(sought.no);
    end if;

    if action = 'Reject' then
        perform oracle.reject('a lookup finds no row, or several');
    elsif action = 'Hold' and obeys then
        perform oracle.set_aside(action);
    elsif action = 'Create' then
        return oracle.create_sought(lookup, line);
    end if;
    return null;
end $$;

create function oracle.inherit(inherit jsonb, line oracle.line, given jsonb) returns jsonb language plpgsql as $$
declare
    sought  oracle.line := oracle.sought_line(inherit, line);
    matches jsonb[] := oracle.search(inherit, line);
    name    text;
begin
    if sought.no <> line.no then
        perform oracle.await(sought.no);
    end if;
    if inherit -> 'match' ? 'family' then -- The line matches its own search.
        matches := array(
            select distinct jsonb_build_object('unit', other -> 'unit') from unnest(matches) other
            where other is distinct from oracle.stored(line.key));
        if cardinality(matches) > 1 and given ->> 'unit' is null then
            perform oracle.reject('several rows match');
        end if;
    elsif cardinality(matches) = 0 and inherit ->> 'onMissing' is distinct from 'Skip' then
        perform oracle.reject('there is no row to inherit from');
    end if;
    for name in select jsonb_array_elements_text(inherit -> 'columns') loop
        if cardinality(matches) = 1 and (given ->> name is null or inherit ? 'override') then
            given := given || jsonb_build_object(name, matches[1] ->> name);
        end if;
    end loop;
    return given;
end $$;

-- The cells of the fields that are named like columns.
create function oracle.column_cells(line oracle.line) returns jsonb language plpgsql as $$
begin
    return (
        select jsonb_object_agg(attname, line.cells -> attname::text)
        from pg_attribute
        where attrelid = to_regclass('t') and line.cells ? attname::text);
end $$;

-- Column to text, for each column that the line writes. old_row is null if the row is new.
create function oracle.given(line oracle.line, old_row jsonb, obeys boolean) returns jsonb language plpgsql as $$
declare
    given jsonb := oracle.column_cells(line);
    kept  text[] := '{}'; -- the columns in which the stored value stays
    entry jsonb;
    value text;
begin
    perform oracle.typed(given);
    if old_row is not null and oracle.manifest() ->> 'emptyCells' = 'Keep' then
        kept := array(select name from jsonb_each_text(given) cell(name, content) where content is null);
        kept := kept || array(
            select spec ->> 'name' from oracle.columns() spec, jsonb_each_text(spec #> '{lookup,match}') match(name, field)
            group by 1 having count(line.cells ->> field) = 0);
    end if;
    if old_row is not null then
        kept := kept || (select key from oracle.job);
        kept := kept || array(select spec ->> 'name' from oracle.columns() spec where spec ? 'writeOn');
    end if;

    for entry in select spec from oracle.columns() spec where spec ?| '{lookup,value}' loop
        value := case when entry ? 'lookup' then oracle.look_up(entry -> 'lookup', line, obeys) else entry ->> 'value' end;
        given := given || jsonb_build_object(entry ->> 'name', value);
    end loop;
    for entry in select jsonb_array_elements(oracle.manifest() -> 'inherit') loop
        given := oracle.inherit(entry, line, given);
    end loop;
    for entry in select spec from oracle.columns() spec where spec ? 'default' and given ->> (spec ->> 'name') is null loop
        given := given || jsonb_build_object(entry ->> 'name', entry -> 'default');
    end loop;
    given := given || (select coalesce(jsonb_object_agg(name, old_row ->> name), '{}') from unnest(kept) name);
    for entry in select spec from oracle.columns() spec where spec ? 'sql' and spec ->> 'name' <> all (kept) loop
        value := coalesce(line.early ->> (entry ->> 'name'),
                          oracle.evaluate(entry ->> 'sql', line.cells, coalesce(old_row, '{}') || given, old_row));
        given := given || jsonb_build_object(entry ->> 'name', value);
    end loop;
    return given;
end $$;

-- Applies the rules. new_row is null for a removal, which only the rules that do not read it can judge.
create function oracle.judge(line oracle.line, new_row jsonb, old_row jsonb, changes boolean, obeys boolean)
returns void language plpgsql as $$
declare
    actions text[] := array(
        select coalesce(rule ->> 'action', 'Reject')
        from jsonb_array_elements(oracle.manifest() -> 'rules') rule
        where case
            when rule ->> 'check' ~ '\mold\M' and not changes then false
            when rule ->> 'check' ~ '\mnew\M' and new_row is null then false
            else oracle.evaluate(rule ->> 'check', line.cells, new_row, old_row) = 'false' end);
begin
    if 'Reject' = any (actions) then
        perform oracle.reject('a rule fails');
    elsif 'Skip' = any (actions) and obeys then
        perform oracle.set_aside('Skip');
    elsif 'Hold' = any (actions) and obeys then
        perform oracle.set_aside('Hold');
    elsif 'Warn' = any (actions) then
        update oracle.line l set warned = true where l.no = line.no;
    end if;
end $$;
