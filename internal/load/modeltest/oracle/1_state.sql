-- The oracle imports into table t, one row at a time. This file has its state, and small tools.
create schema oracle;

-- The import at hand.
create unlogged table oracle.job (
    manifest    jsonb not null,
    key         text[] not null,
    key_where   text not null, -- the stored rows that a key can match
    nulls_match boolean not null
);

-- A line of the file. A stored row that a snapshot lacks gets a line too, with a negative number.
create unlogged table oracle.line (
    no          int primary key,
    cells       jsonb not null, -- field to text, or to null for an empty cell
    op          text,
    key         jsonb,          -- null if it cannot be read
    was_stored  boolean,
    verdict     text,           -- null until it is settled; then the name of a count
    or_rejected boolean not null default false, -- it is held or skipped, and has a fault too, so either verdict is true
    warned      boolean not null default false,
    why         text,
    waited      boolean not null default false, -- it could not be written in its turn
    early       jsonb not null default '{}', -- the results of the SQL that is worked out before any write
    is_blocked  boolean,        -- its last try failed on another row
    awaits      int,            -- the line that must be settled first
    yields_to   int[] not null default '{}', -- the earlier lines that want one of its unique values
    promised    jsonb           -- while its cycle is written: what the others in it can look up
);

-- The rows of t before the import.
create unlogged table oracle.untouched (stored jsonb not null);

create function oracle.manifest() returns jsonb language sql stable
return (select manifest from oracle.job);

create function oracle.columns() returns setof jsonb language sql stable
begin atomic select jsonb_array_elements(oracle.manifest() -> 'columns'); end;

-- These three end a try at a row, and undo it.
create function oracle.reject(why text) returns void language plpgsql as $$
begin raise sqlstate 'OR001' using message = why; end $$;

create function oracle.await(line int) returns void language plpgsql as $$
begin raise sqlstate 'OR002' using message = line; end $$;

create function oracle.set_aside(action text) returns void language plpgsql as $$
begin raise sqlstate 'OR003' using message = case action when 'Hold' then 'held' else 'skipped' end; end $$;

-- Whether an error is about a row. Any other is a fault in the oracle or in a feature.
create function oracle.is_refusal(state text) returns boolean language sql immutable
return state ~ '^(OR|22|23|P0001|42501|55000)';

-- Whether no other row can lift a refusal.
create function oracle.is_final(state text) returns boolean language sql immutable
return state ~ '^(OR001|22|23502|23514)';

-- A whole row of t, from texts for some of its columns.
create function oracle.typed(texts jsonb) returns jsonb language plpgsql as $$
declare
    result jsonb;
begin
    execute 'select to_jsonb(jsonb_populate_record(null::t, $1))' into result using texts;
    return result;
end $$;

create function oracle.evaluate(expression text, cells jsonb, new_row jsonb, old_row jsonb) returns text language plpgsql as $$
declare
    fields text := (select string_agg(format('%I text', field), ', ') from jsonb_object_keys(cells) field);
    result text;
begin
    execute format(
        'select (%s)::text
         from jsonb_to_record($1) src(%s), jsonb_populate_record(null::t, $2) new, jsonb_populate_record(null::t, $3) old',
        expression, fields)
    into result using cells, coalesce(new_row, '{}'), coalesce(old_row, '{}');
    return result;
end $$;

-- The condition on t for having a key.
create function oracle.has_key(key jsonb) returns text language plpgsql stable as $$
begin
    return (
        select coalesce(string_agg(case
            when value is not null then format('t.%I = %L', name, value)
            when job.nulls_match then format('t.%I is null', name)
            else 'false' end, ' and ') || ' and ' || min(job.key_where), 'false')
        from oracle.job, jsonb_each_text(has_key.key) part(name, value));
end $$;

create function oracle.select_rows(relation text, condition text) returns jsonb[] language plpgsql as $$
declare
    result jsonb[];
begin
    execute format('select array(select to_jsonb(t) from %s t where %s)', relation, condition) into result;
    return result;
end $$;

-- The stored row with a key, or null.
create function oracle.stored(key jsonb) returns jsonb language plpgsql as $$
declare
    matches jsonb[] := oracle.select_rows('t', oracle.has_key(key));
begin
    if cardinality(matches) > 1 then
        perform oracle.reject('the key matches several rows');
    end if;
    return matches[1];
end $$;

-- The foreign keys as declared. lets_go is for ON DELETE SET NULL and SET DEFAULT. Features keep to keys of one column.
create view oracle.reference as
select conname as name, confdeltype in ('n', 'd') as lets_go,
       conrelid::regclass as child, child_column.attname::text as child_column,
       confrelid::regclass as parent, parent_column.attname::text as parent_column
from pg_constraint
join pg_attribute child_column on (child_column.attrelid, child_column.attnum) = (conrelid, conkey[1])
join pg_attribute parent_column on (parent_column.attrelid, parent_column.attnum) = (confrelid, confkey[1])
where contype = 'f' and conparentid = 0;
