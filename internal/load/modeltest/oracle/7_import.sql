-- A whole import: what is decided from the file and the table as they are at the start, and then the writing.

-- The text of one column of a line's key. A number that no stored row has stands for a row that a lookup will create.
create function oracle.key_text(line oracle.line, name text) returns text language plpgsql as $$
declare
    lookup jsonb := (select spec -> 'lookup' from oracle.columns() spec where spec ->> 'name' = name);
    sought text := (select line.cells ->> value from jsonb_each_text(lookup -> 'match'));
begin
    if lookup is null then
        return line.cells ->> name;
    elsif lookup ->> 'onMissing' = 'Create' and oracle.search(lookup, line) = '{}' and line.op <> 'Delete' then
        return -abs(hashtext(sought) / 2);
    end if;
    return oracle.look_up(lookup - 'onMissing', line, true);
end $$;

create function oracle.read_line(current oracle.line) returns void language plpgsql as $$
declare
    manifest jsonb := oracle.manifest();
    texts    jsonb;
begin
    current.op := coalesce(current.cells ->> (manifest ->> 'operationField'), manifest ->> 'operation', 'Insert');
    if manifest ? 'where' and oracle.evaluate(manifest ->> 'where', current.cells, null, null) is distinct from 'true' then
        current.verdict := 'skipped';
    end if;
    begin
        select coalesce(jsonb_object_agg(name, oracle.key_text(current, name)), '{}') into texts from oracle.job, unnest(key) name;
        perform oracle.typed(texts);
        if exists (select from pg_attribute where attrelid = to_regclass('t') and attnotnull and texts -> attname::text = 'null') then
            perform oracle.reject('the key is empty');
        end if;
        current.key := texts;
        current.was_stored := cardinality(oracle.select_rows('t', oracle.has_key(texts))) > 0;
    exception when data_exception or sqlstate 'OR001' then
        current.verdict := coalesce(current.verdict, 'rejected');
        current.why := sqlerrm;
    end;
    update oracle.line
    set (op, key, was_stored, verdict, why) = (current.op, current.key, current.was_stored, current.verdict, current.why)
    where no = current.no;
end $$;

-- Whether a merge stands, as far as its own line can tell.
create function oracle.merge_stands(line oracle.line) returns boolean language plpgsql as $$
begin
    perform oracle.judge(line, null, oracle.stored(line.key), true, true);
    return line.was_stored and line.key <> oracle.survivor_key(line);
exception when sqlstate 'OR001' or sqlstate 'OR003' or data_exception then
    return false;
end $$;

-- Rejects the merges that are on a cycle, or lead into one.
create function oracle.reject_cycles_of_merges() returns void language plpgsql as $$
declare
    circular int[];
begin
    with recursive merge as (
        select no, key, oracle.survivor_key(line) as survivor from oracle.line
        where case when verdict is null and op = 'Merge' then oracle.merge_stands(line) end
    ), walk as (
        select no, key, survivor from merge
        union all
        select walk.no, merge.key, merge.survivor from walk join merge on merge.key = walk.survivor
    ) cycle key set returns using path
    select array_agg(no) into circular from walk where returns;
    update oracle.line set verdict = 'rejected', why = 'a cycle of merges' where no = any (circular);
end $$;

-- Gives a line to each stored row that the snapshot lacks.
create function oracle.list_missing_rows() returns void language plpgsql as $$
declare
    job     oracle.job := (select job from oracle.job);
    missing jsonb := job.manifest -> 'missingRows';
    listed  text := (select string_agg('(' || oracle.has_key(key) || ') is true', ' or ') from oracle.line where key is not null);
    lacking jsonb[] := oracle.select_rows('(select *, ctid, tableoid from t old where ' || coalesce(missing ->> 'where', 'true') || ')',
                                          format('%s and not (%s)', job.key_where, coalesce(listed, 'false')));
begin
    insert into oracle.line (no, cells, op, key, was_stored)
    select -number, '{}', missing ->> 'action', (select jsonb_object_agg(name, old_row ->> name) from unnest(names) name), true
    from unnest(lacking) with ordinality stored(old_row, number),
         -- A key with a NULL may not tell one row from another.
         lateral (select case when jsonb_strip_nulls(old_row) ?& job.key then job.key else '{ctid,tableoid}' end) found_by(names)
    where (not missing ? 'set' or oracle.typed(old_row || (missing -> 'set')) <> oracle.typed(old_row))
      and (not missing ? 'within' or exists (
          select from oracle.line
          where key is not null and op not in ('Delete', 'Merge')
            and cells ->> (missing #>> '{within,0}') = old_row ->> (missing #>> '{within,0}')));
end $$;

-- job is a row of oracle.job, and lines are rows of oracle.line with their number and cells.
-- A line that comes with a verdict is not written.
create function oracle.import(job jsonb, lines jsonb, is_snapshot boolean) returns void language plpgsql as $$
begin
    delete from oracle.job;
    delete from oracle.untouched;
    insert into oracle.untouched select to_jsonb(t) from t;
    delete from oracle.line;
    insert into oracle.job select * from jsonb_populate_record(null::oracle.job, job);
    insert into oracle.line (no, cells) select no, cells from jsonb_populate_recordset(null::oracle.line, lines);

    perform oracle.read_line(line) from oracle.line;
    update oracle.line set early = (
        select coalesce(jsonb_object_agg(spec ->> 'name', oracle.evaluate(spec ->> 'sql', cells, null, null)), '{}')
        from oracle.columns() spec where spec ->> 'sql' !~ '\m(src|new|old|random|nextval)\M');
    perform oracle.settle_duplicates();
    update oracle.line set verdict = given.verdict
    from jsonb_populate_recordset(null::oracle.line, lines) given
    where given.no = line.no and given.verdict is not null and (line.verdict is null or given.verdict = 'done');
    perform oracle.reject_cycles_of_merges();
    perform oracle.find_rivals();
    if is_snapshot then
        perform oracle.list_missing_rows();
    end if;
    perform oracle.settle_all();
end $$;

-- What only the owner may do. It lasts until the oracle's transaction is rolled back.
create function oracle.prepare(manifest jsonb) returns void language plpgsql as $$
declare
    name text;
begin
    -- Rows on a cycle are written one by one, and checked together.
    for name in select r.name from oracle.reference r where child = to_regclass('t') and parent in (child, to_regclass('child')) loop
        execute format('alter table t alter constraint %I deferrable', name);
    end loop;
    for name in select jsonb_array_elements_text(manifest #> '{target,disableTriggers}') loop
        execute format('alter table t disable trigger %I', name);
    end loop;
end $$;
