-- Which line is tried when.

create function oracle.apply(line oracle.line, obeys boolean, is_last boolean) returns text language plpgsql as $$
begin
    if line.no > 0 and oracle.manifest() ? 'rules' then
        -- The rules that read only the source need not wait to see what is in t.
        perform oracle.typed(oracle.column_cells(line)) where line.op not in ('Delete', 'Merge');
        perform oracle.judge(line, null, null, false, obeys);
    end if;
    if line.op in ('Delete', 'Merge') then
        return oracle.remove(line, obeys, is_last);
    elsif line.no < 0 then
        return oracle.mark_missing(line);
    end if;
    return oracle.write(line, obeys);
end $$;

-- Has the server check what it would at a commit.
create function oracle.check_deferred() returns void language plpgsql as $$
begin
    set constraints all immediate;
    set constraints all deferred;
end $$;

-- Whether a line that is not to be written would be refused if it were.
create function oracle.has_fault(line oracle.line) returns boolean language plpgsql as $$
begin
    perform oracle.apply(line, false, false);
    raise sqlstate 'OK000';
exception
    when sqlstate 'OK000' then
        return false;
    when others then
        if not oracle.is_refusal(sqlstate) then
            raise;
        end if;
        return true;
end $$;

-- Tries some lines as one transaction: a single line, or a cycle. Reports whether any is now settled.
create function oracle.try(numbers int[], is_last boolean) returns boolean language plpgsql as $$
declare
    current oracle.line;
    number  int;
    result  text;
    results text[];
begin
    foreach number in array numbers loop
        select * into current from oracle.line where no = number;
        result := oracle.apply(current, true, is_last);
        results := results || result;
    end loop;
    perform oracle.check_deferred();
    update oracle.line set verdict = results[array_position(numbers, no)], why = null where no = any (numbers);
    return true;
exception when others then
    if not oracle.is_refusal(sqlstate) then
        raise;
    elsif sqlstate = 'OR003' then
        update oracle.line set verdict = sqlerrm, or_rejected = oracle.has_fault(current) where no = current.no;
        return true;
    elsif oracle.is_final(sqlstate) or cardinality(numbers) > 1 then
        update oracle.line set verdict = 'rejected', why = sqlerrm where no = current.no;
        return true;
    end if;
    update oracle.line
    set why = sqlerrm, waited = true, is_blocked = sqlstate in ('OR002', '23505'),
        awaits = case sqlstate when 'OR002' then sqlerrm::int when '23505' then oracle.holder(current) end
    where no = current.no;
    return false;
end $$;

-- Tries the first cycle of lines that await each other. Reports whether there was one.
create function oracle.try_cycle(candidates int[], is_last boolean) returns boolean language plpgsql as $$
declare
    members int[];
    new_id  text := pg_get_serial_sequence('t', attname) from pg_attribute where attrelid = to_regclass('t') and attname = 'id';
begin
    with recursive walk(path, next) as (
        select array[no], awaits from oracle.line where no = any (candidates)
        union all
        select path || no, awaits from walk join oracle.line on no = next where no <> all (path) and verdict is null)
    select array(select unnest(path) order by 1) into members from walk where next = path[1] order by path limit 1;
    if members is null then
        return false;
    end if;
    -- A line does not yield to one that needs it.
    update oracle.line set yields_to = array_remove(yields_to, awaits) where no = any (members) and awaits = any (yields_to);
    if found then
        return true;
    end if;

    update oracle.line
    set promised = coalesce(oracle.stored(key), key || jsonb_strip_nulls(jsonb_build_object('id', nextval(new_id))))
    where no = any (members);
    if not oracle.try(members, is_last) then
        update oracle.line set verdict = 'rejected' where no = any (members);
    end if;
    update oracle.line set promised = null where no = any (members);
    return true;
end $$;

-- Lets one line have a value that an earlier one wants but cannot be written with. Reports whether there was one.
create function oracle.stop_yielding() returns boolean language plpgsql as $$
begin
    update oracle.line set yields_to = array_remove(yields_to, awaits)
    where no = (
        select min(later.no) from oracle.line later join oracle.line rival on rival.no = later.awaits
        where later.verdict is null and rival.no = any (later.yields_to) and rival.why !~ '^-?\d+$');
    return found;
end $$;

-- Tries the lines in source order, again and again until nothing moves. Removals count as earlier than all else.
create function oracle.settle(removals boolean, writes boolean) returns void language plpgsql as $$
declare
    is_last    boolean := removals and writes;
    candidates int[];
    number     int;
    moved      boolean;
begin
    loop
        candidates := array(
            select no from oracle.line, lateral (select no < 0 or op in ('Delete', 'Merge')) kind(removes)
            where verdict is null and case when removes then removals else writes end
            order by not removes, op = 'Merge', no);
        moved := false;
        foreach number in array candidates loop
            moved := oracle.try(array[number], is_last) or moved;
        end loop;
        continue when moved;
        continue when oracle.stop_yielding();
        exit when not oracle.try_cycle(candidates, is_last);
    end loop;
end $$;

create function oracle.settle_all() returns void language plpgsql as $$
begin
    set constraints all deferred;
    perform oracle.settle(removals => true, writes => false);
    perform oracle.settle(removals => false, writes => true);
    -- The removals that are left were of rows that others of t referred to.
    loop
        perform oracle.settle(removals => true, writes => true);
        -- A line that has waited for a refused one may do without it.
        update oracle.line set verdict = 'rejected'
        where verdict is null and awaits is null and no in (select awaits from oracle.line where verdict is null);
        exit when not found;
    end loop;
    update oracle.line set verdict = 'rejected' where verdict is null;
end $$;
