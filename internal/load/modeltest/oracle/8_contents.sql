-- What the test compares.

-- Every row of every table, as text. shown is from 'table.column' to the SQL over t that stands for that column.
create function oracle.contents(shown jsonb) returns setof text language plpgsql as $$
declare
    relation text;
    stand_ins text;
begin
    for relation in select relname from pg_class where relnamespace = to_regnamespace('public') and relkind = 'r' loop
        select string_agg(format('%L, %s', split_part(place, '.', 2), expression), ', ') into stand_ins
        from jsonb_each_text(shown) stand_in(place, expression)
        where split_part(place, '.', 1) = split_part(relation, '_', 1); -- t_few is a part of t.
        return query execute format(
            'select concat(%L, '' '', jsonb_strip_nulls(to_jsonb(t) || jsonb_build_object(%s))) from only %I t',
            relation, stand_ins, relation);
    end loop;
end $$;

-- Whether the order of the writes is given. Nothing says how soon a row that had to wait is written,
-- or in which order the rows go that a snapshot lacks.
create function oracle.has_one_order() returns boolean language sql
return (select count(*) filter (where waited and verdict <> 'rejected') = 0 and count(*) filter (where no < 0) < 2 from oracle.line);

-- Makes the next number of each sequence the same for the oracle and for Longshore, and higher than any before.
create function oracle.restart_sequences(start bigint) returns void language sql as $$
    select setval(oid, start) from pg_class
    where relnamespace = to_regnamespace('public') and relkind = 'S' and relname <> 't_k_seq' -- The source supplies k.
$$;

-- Ends a run at its nth write to the ledger's checkpoints or rejects, once.
create sequence oracle.countdown minvalue -1000000000 start 1;
create function oracle.interrupt() returns trigger language plpgsql security definer as $$
begin
    if nextval('oracle.countdown') = 0 then
        raise 'interrupted on purpose' using errcode = 'admin_shutdown';
    end if;
    return null;
end $$;

grant usage on schema oracle to public;
grant all on all tables in schema oracle to public;
