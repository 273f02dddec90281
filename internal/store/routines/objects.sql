-- The objects that are made for a stream and its couples.

-- The stream table, or NULL if there is none.
CREATE FUNCTION couplet.relation_of(stream_table couplet.table_state) RETURNS regclass
LANGUAGE sql STABLE AS $$ SELECT to_regclass(quote_ident(stream_table.table_schema) || '.' || quote_ident(stream_table.table_name)) $$;

CREATE FUNCTION couplet.drop_functions(couple integer) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    names constant text := (SELECT string_agg(oid::regprocedure::text, ', ') FROM pg_proc
                            WHERE pronamespace = 'couplet'::regnamespace AND starts_with(proname, 'couple_' || couple || '_'));
BEGIN
    IF names IS NOT NULL THEN
        EXECUTE 'DROP FUNCTION ' || names;
        EXECUTE format('DROP TYPE couplet.couple_%s_row', couple);
    END IF;
END $$;

-- Drops the tables of the couplet schema whose names start with a prefix.
CREATE FUNCTION couplet.drop_tables(prefix text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    names constant text := (SELECT string_agg(oid::regclass::text, ', ') FROM pg_class
                            WHERE relnamespace = 'couplet'::regnamespace AND relkind = 'r' AND starts_with(relname, prefix));
BEGIN
    IF names IS NOT NULL THEN
        EXECUTE 'DROP TABLE ' || names;
    END IF;
END $$;

-- Drops the index that a couple has on a stream table, unless it is on the table to keep.
CREATE FUNCTION couplet.drop_stream_index(couple integer, keep regclass DEFAULT NULL) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    name regclass;
BEGIN
    FOR name IN SELECT c.oid FROM pg_class c JOIN pg_index i ON i.indexrelid = c.oid WHERE relname = 'couplet_handle_' || couple AND indrelid IS DISTINCT FROM keep LOOP
        EXECUTE format('DROP INDEX %s', name);
    END LOOP;
END $$;

CREATE FUNCTION couplet.drop_couple(couple integer) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM couplet.journal_rows WHERE relation::text ~ format('\mbase_%s(_lookup_\d+)?$', couple);
    PERFORM couplet.limit_undo(stream_id, format('the couple %s was forgotten', name)) FROM couplet.couple_state WHERE id = couple;
    PERFORM couplet.drop_functions(couple), couplet.drop_tables('base_' || couple || '_'), couplet.drop_stream_index(couple);
    EXECUTE format('DROP TABLE IF EXISTS couplet.base_%s', couple);
    PERFORM couplet.delete_journal_steps(ARRAY(SELECT id FROM couplet.journal_steps WHERE couple_id = couple));
    DELETE FROM couplet.written_cells WHERE couple_id = couple;
    DELETE FROM couplet.couple_state WHERE id = couple;
END $$;

-- The labels of an enum, also where a domain or an array holds it.
CREATE FUNCTION couplet.labels_of(type oid) RETURNS name[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE WHEN type < 16384 THEN '{}' ELSE ( -- Lower oids are PostgreSQL's own.
        SELECT CASE WHEN typtype = 'e' THEN ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = type ORDER BY enumsortorder)
                    ELSE couplet.labels_of(CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END) END
        FROM pg_type WHERE oid = type) END;
END $$;

-- What the generated functions assume of a target. A caller from SQL cannot regenerate them, and must not use stale ones.
CREATE FUNCTION couplet.target_fingerprint(target regclass, columns jsonb) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog AS $$
BEGIN
    RETURN md5(concat(target,
        (SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod) || couplet.labels_of(atttypid)::text, ', ' ORDER BY attname)
         FROM pg_attribute WHERE attrelid = target AND columns ? attname),
        EXISTS (SELECT FROM pg_trigger WHERE tgrelid = target AND NOT tgisinternal AND tgenabled <> 'D' AND tgtype & 20 <> 0)));
END $$;

-- Follows a rebuild of a couple's base table, which then holds every entry: the next merge takes every source row for new.
CREATE FUNCTION couplet.restart_couple(couple integer, handle_remapped boolean) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE couplet.couple_state SET seen_row = 0, behind = true, remapped = remapped OR handle_remapped WHERE id = couple;
    DELETE FROM couplet.slice_state WHERE couple_id = couple;
    EXECUTE format('INSERT INTO couplet.slice_state SELECT $1, slice, count(*) FROM couplet.base_%s WHERE revisit GROUP BY slice', couple) USING couple;
END $$;

-- Makes the functions of a stream table's couples read it under a new name.
CREATE FUNCTION couplet.follow_table(stream_table integer, old_name text, new_name text) RETURNS void
LANGUAGE plpgsql SET check_function_bodies = off AS $$
DECLARE
    definition text;
BEGIN
    FOR definition IN
        SELECT pg_get_functiondef(p.oid) FROM couplet.couple_state c JOIN pg_proc p ON starts_with(p.proname, 'couple_' || c.id || '_')
        WHERE c.table_id = stream_table AND p.pronamespace = 'couplet'::regnamespace
    LOOP
        EXECUTE replace(definition, old_name, new_name);
    END LOOP;
    UPDATE couplet.couple_state SET runtime = jsonb_set(runtime, '{source}', to_jsonb(new_name)) WHERE table_id = stream_table AND runtime ->> 'source' = old_name;
    PERFORM couplet.protect_subscribers();
END $$;

-- Drops a stream whose couples are gone, with the tables that Couplet made for it.
CREATE FUNCTION couplet.drop_stream(stream_key integer) RETURNS void
LANGUAGE plpgsql SET client_min_messages = warning AS $$
DECLARE
    stream_table couplet.table_state;
    stream_name text;
    dependants text;
BEGIN
    FOR stream_table IN SELECT * FROM couplet.table_state WHERE stream_id = stream_key LOOP
        EXECUTE format('DROP VIEW IF EXISTS couplet.stream_%s_guard', stream_table.id);
        PERFORM couplet.drop_tables('stream_' || stream_table.id || '_');
        IF stream_table.managed THEN
            EXECUTE format('DROP TABLE IF EXISTS %I.%I', stream_table.table_schema, stream_table.table_name);
        END IF;
    END LOOP;
    PERFORM couplet.delete_journal(stream_key, 'infinity');
    DELETE FROM couplet.stream_state WHERE id = stream_key RETURNING name INTO stream_name;
    DELETE FROM couplet.controls WHERE stream = stream_name;
    DELETE FROM couplet.alerts WHERE stream = stream_name;
    DELETE FROM couplet.progress WHERE stream = stream_name;
EXCEPTION WHEN dependent_objects_still_exist THEN
    GET STACKED DIAGNOSTICS dependants = PG_EXCEPTION_DETAIL;
    PERFORM couplet.fail(NULL, 'the stream table cannot be dropped: ' || dependants, 'drop what depends on it first');
END $$;
