-- Insert, Update, Upsert and Replace: one statement for one row.

-- Runs a statement that must write one row. A trigger or rule may write t or the table archive in its place.
create function oracle.write_one(number int, statement text) returns void language plpgsql as $$
declare
    may_divert boolean := to_regclass('archive') is not null;
    t_before   jsonb[] := case when may_divert then oracle.select_rows('t', 'true') end;
    archived   jsonb[] := case when may_divert then oracle.select_rows('archive', 'true') end;
    written    bigint;
begin
    execute statement;
    get diagnostics written = row_count;
    if written = 1 or may_divert and oracle.select_rows('t', 'true') <> t_before then
        return;
    elsif may_divert and oracle.select_rows('archive', 'true') <> archived then
        update oracle.line set warned = true where no = number;
    else
        raise 'a trigger, rule or policy kept the row from being written';
    end if;
end $$;

-- The columns that Replace resets, each with its default where that is a constant.
create function oracle.resets(given jsonb) returns table (name text, is_constant boolean, constant text) language plpgsql as $$
declare
    expression text;
begin
    for name, is_constant, expression in
        select attname, coalesce(adbin::text like '{CONST%', true), coalesce(pg_get_expr(adbin, adrelid), 'null')
        from pg_attribute left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
        where attrelid = to_regclass('t') and attnum > 0 and not attisdropped and attgenerated = ''
          and not given ? attname::text and pg_get_serial_sequence('t', attname) is null
    loop
        execute format('select (%s)::text', case when is_constant then expression else 'null' end) into constant;
        return next;
    end loop;
end $$;

-- A row whose foreign key is to another line waits for that line.
create function oracle.await_parent(line oracle.line, given jsonb) returns void language plpgsql as $$
declare
    reference oracle.reference;
    sought    oracle.line;
    value     text;
begin
    for reference in select * from oracle.reference where child = to_regclass('t') and parent = child loop
        value := given ->> reference.child_column;
        sought := oracle.provider(reference.parent_column, value);
        if sought.no <> line.no and sought.promised is null and not sought.was_stored then
            perform oracle.await(sought.no);
        end if;
    end loop;
end $$;

-- Of two lines that want one unique value the earlier has it, even if it must first wait for a third.
create function oracle.await_rival(line oracle.line) returns void language plpgsql as $$
begin
    perform oracle.await(no) from oracle.line rival where no = any (line.yields_to) and verdict is null and is_blocked;
end $$;

create function oracle.insert_row(line oracle.line, given jsonb) returns void language plpgsql as $$
begin
    perform oracle.write_one(line.no, format('insert into t (%s) overriding system value values (%s)',
                                             string_agg(quote_ident(name), ', '), string_agg(quote_nullable(value), ', ')))
    from jsonb_each_text(given) part(name, value);
end $$;

create function oracle.update_row(line oracle.line, given jsonb, reset text[]) returns void language plpgsql as $$
begin
    perform oracle.write_one(line.no, format('update t set %s where %s', string_agg(assignment, ', '), oracle.has_key(line.key)))
    from (select format('%I = %L', name, value) from jsonb_each_text(given) part(name, value) where not line.key ? name
          union all
          select format('%I = default', name) from unnest(reset) name) assignments(assignment);
end $$;

-- Returns the verdict. Unless it obeys, it writes a row that should be held or skipped.
create function oracle.write(line oracle.line, obeys boolean) returns text language plpgsql as $$
declare
    old_row  jsonb := oracle.stored(line.key);
    given    jsonb := oracle.given(line, old_row, obeys);
    reset    text[] := '{}';
    defaults jsonb := '{}';
    new_row  jsonb;
    changes  boolean;
begin
    if line.op = 'Replace' and old_row is not null then
        select array_agg(name), coalesce(jsonb_object_agg(name, constant) filter (where is_constant), '{}')
        into reset, defaults from oracle.resets(given);
    end if;
    new_row := oracle.typed(coalesce(old_row, '{}') || defaults || given);
    changes := new_row::text is distinct from old_row::text; -- As text, since 1.0 for 1.00 is a change.
    -- Volatile SQL runs only as its row is written, so Insert cannot find that it gives the stored value.
    changes := changes or line.op = 'Insert' and coalesce(oracle.manifest() ->> 'columns', '') ~ '\m(random|nextval)\M';
    perform oracle.judge(line, new_row, old_row, changes, obeys);

    if not changes then
        return 'unchanged';
    elsif old_row is null and line.op = 'Update' then
        perform oracle.reject('there is no row to update');
    elsif old_row is not null and line.op = 'Insert' then
        perform oracle.reject('the row is stored with other values');
    end if;
    perform oracle.await_parent(line, given);
    perform oracle.await_rival(line);
    if old_row is null then
        perform oracle.insert_row(line, coalesce(line.promised, '{}') || given);
        return 'inserted';
    end if;
    perform oracle.update_row(line, given, reset);
    return 'updated';
end $$;
