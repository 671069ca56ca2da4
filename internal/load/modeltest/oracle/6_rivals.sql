-- Lines that compete: for one key, or for one value of a unique index.

-- Whether a constraint's expression lets a row pass.
create function oracle.holds(expression text, given jsonb) returns boolean language plpgsql as $$
declare
    result boolean;
begin
    execute format('select (%s) is not false from jsonb_populate_record(null::t, $1)', expression) into result using given;
    return result;
end $$;

-- Raises what the table's constraints have against these values, whatever else the row holds.
create function oracle.check_constraints(line oracle.line, given jsonb) returns void language plpgsql as $$
declare
    may_keep boolean := oracle.manifest() ->> 'emptyCells' = 'Keep' and line.op <> 'Insert';
begin
    -- What a trigger may route or mend is judged only on writing.
    if to_regclass('archive') is not null then
        return;
    end if;
    given := given - array(
        select (regexp_matches(prosrc, 'new\.(\w+) :=', 'g'))[1]
        from pg_trigger join pg_proc on pg_proc.oid = tgfoid where tgrelid = to_regclass('t'));

    perform oracle.reject('a required value is empty') from pg_attribute
    where attrelid = to_regclass('t') and attnotnull and given -> attname::text = 'null' and may_keep is not true;

    perform oracle.reject('a check fails') from pg_constraint
    where case
        when conrelid = to_regclass('t') and contype = 'c'
         and given ?& array(select attname::text from pg_attribute where attrelid = conrelid and attnum = any (conkey))
        then not oracle.holds(pg_get_expr(conbin, conrelid), given)
    end;

    perform oracle.reject('it fits no partition') from pg_partition_tree(to_regclass('t')) where isleaf and given is not null
    having not bool_or(oracle.holds(pg_get_partition_constraintdef(relid), given));

    perform oracle.reject('the parent is not there') from oracle.reference
    where case when child = to_regclass('t') and parent <> child and given ->> child_column is not null
        then oracle.select_rows(parent::text, format('%I = %L', parent_column, given ->> child_column)) = '{}' end;
end $$;

-- Settles a line that is rejected, held or skipped for its own cells.
create function oracle.judge_alone(current oracle.line) returns void language plpgsql as $$
declare
    given jsonb;
    -- Then new may hold a stored value.
    keeps boolean := oracle.manifest() ->> 'emptyCells' = 'Keep'
                     and (oracle.manifest() ? 'operationField' or oracle.manifest() ->> 'operation' <> 'Insert');
begin
    -- Leave out all that needs other rows of t, or runs only on writing. The raise below brings it back.
    update oracle.job set manifest = manifest || jsonb_build_object(
        'inherit', jsonb_path_query_array(manifest, '$.inherit[*] ? (@.table != "t")'),
        'columns', (
            select coalesce(jsonb_agg(spec), '[]') from oracle.columns() spec
            where coalesce(spec #>> '{lookup,table}' <> 't' and spec #>> '{lookup,onMissing}' is distinct from 'Create', true)
              and coalesce(spec ->> 'sql' !~ '\m(old|boss_id|random|nextval)\M', true)
              and (keeps and spec ->> 'sql' ~ '\mnew\.') is not true));
    if current.op not in ('Delete', 'Merge') then
        given := oracle.given(current, null, true);
    end if;
    perform oracle.judge(current, given, null, false, true);
    perform oracle.check_constraints(current, given);
    raise sqlstate 'OK000';
exception
    when sqlstate 'OK000' then
        return;
    when sqlstate 'OR003' then
        update oracle.line set verdict = sqlerrm, or_rejected = oracle.has_fault(current) where no = current.no;
    when sqlstate 'OR001' or data_exception then
        update oracle.line set verdict = 'rejected', why = sqlerrm where no = current.no;
end $$;

-- What a line asks for. Lines that ask for the same are repeats.
create function oracle.request(line oracle.line) returns jsonb language plpgsql as $$
begin
    return jsonb_build_array(line.op, case line.op
        when 'Delete' then line.key
        when 'Merge' then jsonb_build_array(line.key, oracle.select_rows('t', oracle.has_key(oracle.survivor_key(line))))
        else line.cells - array['op', 'survivor'] end);
end $$;

-- Leaves at most one line for each key.
create function oracle.settle_duplicates() returns void language plpgsql as $$
declare
    job     oracle.job := (select job from oracle.job);
    choice  text := coalesce(job.manifest ->> 'duplicates', 'Reject');
    numbers int[];
begin
    if job.key = '{}' then
        return;
    end if;
    for numbers in execute format(
        'select array_agg(no order by oracle.evaluate(%L, cells, null, null)::int %s, no %2$s)
         from oracle.line, jsonb_populate_record(null::t, key) t
         where verdict is null and (%L or key = jsonb_strip_nulls(key))
         group by %s having count(*) > 1',
        coalesce(job.manifest ->> 'duplicatesOrderBy', '0'), case choice when 'Last' then 'desc' end,
        job.nulls_match, array_to_string(job.key, ', '))
    loop
        perform oracle.judge_alone(line) from oracle.line where no = any (numbers);
        -- A faulty row is no duplicate, but the row that it supersedes must not load in its place.
        numbers := array(
            select no from unnest(numbers) with ordinality listed(no, turn) join oracle.line using (no)
            where verdict is null or choice <> 'Reject' and verdict <> 'skipped' order by turn);
        if choice = 'Reject' and (select count(distinct oracle.request(line)) from oracle.line where no = any (numbers)) > 1 then
            update oracle.line set verdict = 'rejected', why = 'duplicates differ' where no = any (numbers);
        else
            update oracle.line set verdict = 'skipped' where no = any (numbers[2:]) and verdict is null;
        end if;
    end loop;
end $$;

-- The row that a line would leave, as far as its cells tell, or null if it has a fault.
create function oracle.wanted_row(line oracle.line) returns jsonb language plpgsql as $$
declare
    cells jsonb := oracle.column_cells(line);
begin
    if oracle.manifest() ->> 'emptyCells' = 'Keep' then
        cells := jsonb_strip_nulls(cells);
    end if;
    return oracle.typed(coalesce(oracle.stored(line.key), '{}') || cells);
exception when data_exception or sqlstate 'OR001' then
    return null;
end $$;

-- The unsettled line whose stored row has a value that this one wants, under a deferrable key. Such lines may swap values.
create function oracle.holder(wanting oracle.line) returns int language plpgsql as $$
begin
    return (
        select min(no) from pg_constraint join pg_attribute on (attrelid, attnum) = (conrelid, conkey[1]), oracle.line
        where conrelid = to_regclass('t') and contype = 'u' and condeferrable and verdict is null and no <> wanting.no
          and (oracle.select_rows('t', oracle.has_key(key)))[1] -> attname::text = oracle.wanted_row(wanting) -> attname::text
          and oracle.wanted_row(wanting) ->> attname::text is not null);
end $$;

-- Fills in yields_to.
create function oracle.find_rivals() returns void language plpgsql as $$
declare
    index   record;
    numbers int[];
begin
    for index in
        select array(select pg_get_indexdef(indexrelid, n, true) from generate_series(1, indnkeyatts) n) as parts,
               coalesce(pg_get_expr(indpred, indrelid), 'true') as predicate, indnullsnotdistinct as nulls_match
        from pg_index where indrelid = to_regclass('t') and indisunique
    loop
        continue when index.parts <@ (select key || array['id'] from oracle.job);
        for numbers in execute format(
            'select array_agg(no) from oracle.line, oracle.wanted_row(line) wanted, jsonb_populate_record(null::t, wanted) t
             where verdict is null and op not in (''Delete'', ''Merge'') and wanted is not null
               and %s and (%L or row(%s) is not null)
             group by %3$s having count(*) > 1',
            index.predicate, index.nulls_match, array_to_string(index.parts, ', '))
        loop
            update oracle.line set yields_to = yields_to || array(select n from unnest(numbers) n where n < no)
            where no = any (numbers);
        end loop;
    end loop;
end $$;
