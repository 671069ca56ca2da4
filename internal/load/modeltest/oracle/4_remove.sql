-- Delete, Merge, and the rows that a snapshot lacks.

-- The condition on a child table for referring to a row.
create function oracle.refers_to(reference oracle.reference, parent_row jsonb) returns text language sql immutable
return format('t.%I = %L', reference.child_column, parent_row ->> reference.parent_column);

-- The unsettled line that will delete a row of t.
create function oracle.remover(stored_row jsonb) returns oracle.line language plpgsql as $$
begin
    return (
        select line from oracle.line
        where verdict is null and op = 'Delete' and oracle.select_rows('t', oracle.has_key(key)) = array[stored_row]);
end $$;

-- Whether a row of t has been written by the import, or has a line that does not remove it.
create function oracle.is_listed(stored_row jsonb) returns boolean language plpgsql as $$
begin
    return not stored_row = any (array(select stored from oracle.untouched)) or exists (
        select from oracle.line
        where no > 0 and key is not null and (op not in ('Delete', 'Merge') or verdict in ('rejected', 'held', 'skipped'))
          and stored_row = any (oracle.select_rows('t', oracle.has_key(key)))
          and oracle.evaluate(coalesce(oracle.manifest() ->> 'where', 'true'), cells, null, null) = 'true');
end $$;

-- Deletes all that refers to a row, deepest first. above holds the rows on the way here, to end a cycle.
create function oracle.cascade(relation regclass, parent_row jsonb, above jsonb[]) returns void language plpgsql as $$
declare
    reference oracle.reference;
    child_row jsonb;
begin
    for reference in select * from oracle.reference where parent = relation and not lets_go loop
        foreach child_row in array oracle.select_rows(reference.child::text, oracle.refers_to(reference, parent_row)) loop
            continue when child_row = any (above);
            if reference.child = to_regclass('t') and oracle.is_listed(child_row) then
                perform oracle.reject('its cascade would take a row that the source lists');
            end if;
            perform oracle.cascade(reference.child, child_row, above || child_row);
            execute format('delete from %s t where to_jsonb(t) = $1', reference.child) using child_row;
        end loop;
    end loop;
end $$;

-- A row that others refer to is refused, unless they go too. Only the last removals may take other rows of t along.
create function oracle.clear_dependants(line oracle.line, old_row jsonb, is_last boolean) returns void language plpgsql as $$
declare
    cascades  boolean := oracle.manifest() ? 'cascade';
    reference oracle.reference;
    child_row jsonb;
    remover   oracle.line;
    awaited   int;
begin
    for reference in select * from oracle.reference where parent = to_regclass('t') loop
        foreach child_row in array oracle.select_rows(reference.child::text, oracle.refers_to(reference, old_row)) loop
            if reference.child <> reference.parent then
                continue when cascades;
                perform oracle.reject('rows of another table refer to it');
            end if;
            continue when child_row = old_row or cascades and is_last and line.no > 0;
            remover := oracle.remover(child_row);
            if remover.no is null then
                raise 'rows of its own table refer to it';
            elsif remover.promised is null then
                awaited := remover.no;
            end if;
        end loop;
    end loop;
    if awaited is not null then
        perform oracle.await(awaited);
    end if;
    if cascades then
        perform oracle.cascade(to_regclass('t'), old_row, array[old_row]);
    end if;
end $$;

create function oracle.survivor_key(line oracle.line) returns jsonb language plpgsql as $$
begin
    return (
        select jsonb_object_agg(name, line.cells -> field) filter (where line.cells ->> field is not null)
        from jsonb_each_text(oracle.manifest() #> '{merge,survivor}') survivor(name, field));
end $$;

create function oracle.repoint(old_row jsonb, survivor jsonb) returns void language plpgsql as $$
declare
    reference oracle.reference;
    child_row jsonb;
begin
    for reference in select * from oracle.reference where parent = to_regclass('t') loop
        foreach child_row in array oracle.select_rows(reference.child::text, oracle.refers_to(reference, old_row)) loop
            continue when child_row = old_row;
            begin
                execute format('update %s t set %I = %L where to_jsonb(t) = $1',
                               reference.child, reference.child_column, survivor ->> reference.parent_column)
                using child_row;
            exception when unique_violation then
                if oracle.manifest() #>> '{merge,onConflict}' is distinct from 'Delete' then
                    perform oracle.reject('a dependant would collide with the survivor''s');
                end if;
                execute format('delete from %s t where to_jsonb(t) = $1', reference.child) using child_row;
            end;
        end loop;
    end loop;
end $$;

create function oracle.merge(line oracle.line, old_row jsonb) returns void language plpgsql as $$
declare
    survivor jsonb := oracle.stored(oracle.survivor_key(line));
    earlier  int;
begin
    if survivor = old_row then
        perform oracle.reject('it is its own survivor');
    end if;
    -- A chain is followed from its start, and the merges into one survivor go in source order.
    select min(no) into earlier from oracle.line other, oracle.survivor_key(other) other_survivor
    where verdict is null and op = 'Merge'
      and (other_survivor = line.key or other_survivor = oracle.survivor_key(line) and other.no < line.no);
    if earlier is not null then
        perform oracle.await(earlier);
    elsif survivor is null then
        perform oracle.reject('the survivor is not stored');
    end if;
    perform oracle.repoint(old_row, survivor);
end $$;

-- Returns the verdict.
create function oracle.remove(line oracle.line, obeys boolean, is_last boolean) returns text language plpgsql as $$
declare
    old_row jsonb := oracle.stored(line.key);
    verdict text := case when line.no < 0 then 'removed' else 'deleted' end;
begin
    if line.no > 0 then
        perform oracle.judge(line, null, old_row, old_row is not null, obeys);
    end if;
    if old_row is null then
        return case when line.was_stored then verdict else 'unchanged' end; -- It may have gone with another.
    end if;
    if line.op = 'Merge' then
        perform oracle.merge(line, old_row);
    else
        perform oracle.clear_dependants(line, old_row, is_last);
    end if;
    perform oracle.write_one(line.no, 'delete from t where ' || oracle.has_key(line.key));
    return verdict;
end $$;

-- missingRows with action Update.
create function oracle.mark_missing(line oracle.line) returns text language plpgsql as $$
begin
    perform oracle.update_row(line, oracle.manifest() #> '{missingRows,set}', '{}');
    return 'removed';
end $$;
