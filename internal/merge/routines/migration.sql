-- What follows a migration of a target. These run only when a couple is generated anew.

-- A value in another type, as text, or NULL if it does not convert either by a cast or by its text.
CREATE FUNCTION couplet.try_cast(value anyelement, type text) RETURNS text
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    step text;
    converted text;
BEGIN
    FOREACH step IN ARRAY ARRAY['', '::text'] LOOP
        BEGIN
            EXECUTE format('SELECT $1%s::%s::text', step, type) INTO converted USING value;
            RETURN converted;
        EXCEPTION WHEN data_exception OR syntax_error_or_access_rule_violation OR invalid_schema_name THEN
            NULL;
        END;
    END LOOP;
    RETURN NULL;
END $$;

-- A value in its column's former type, as text, or NULL if that type cannot hold it: 1.50 was no integer, and so is an edit.
CREATE FUNCTION couplet.cast_back(value anyelement, type text) RETURNS text
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    former text;
BEGIN
    EXECUTE format('SELECT couplet.cell_text($1::%1$s) WHERE $1::%1$s::%2$s = $1', type, pg_typeof(value)) INTO former USING value;
    RETURN former;
EXCEPTION WHEN data_exception OR syntax_error_or_access_rule_violation OR invalid_schema_name THEN
    RETURN NULL;
END $$;

-- Carries over what is stored under the name of a target's column. With former, an expression for what the cell of the row target
-- was before its type changed, a cell that is as the couple left it stays so.
CREATE FUNCTION couplet.follow_column(couple integer, old_name text, new_name text, former text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = couple);
BEGIN
    IF old_name <> new_name THEN
        DELETE FROM couplet.trigger_timestamps WHERE couple_id = couple AND name = new_name;
        UPDATE couplet.trigger_timestamps SET name = new_name WHERE couple_id = couple AND name = old_name;
        DELETE FROM couplet.accepted_overrides WHERE couple_id = couple AND name = new_name;
        UPDATE couplet.accepted_overrides SET name = new_name WHERE couple_id = couple AND name = old_name;
        PERFORM couplet.rename_written_cells(couple, old_name, new_name);
    END IF;
    IF former <> '' AND couplet.has_written_cells(couple) THEN
        EXECUTE format($sql$
            UPDATE couplet.written_cells written
            SET digests = array_replace(written.digests, couplet.cell_digest($2, %s), couplet.cell_digest($2, target.%I))
            FROM %s target WHERE written.couple_id = $1 AND written.row_key = %s AND couplet.cell_digest($2, %1$s) = ANY (written.digests)$sql$,
            former, new_name, c.target, couplet.row_key(c)) USING couple, new_name;
    END IF;
END $$;

-- Rewrites a column of a stream table that Couplet made, whose couples then take every row for new.
CREATE FUNCTION couplet.rewrite_stream_column(stream_table integer, name text, value text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    rel constant regclass := (SELECT couplet.relation_of(t) FROM couplet.table_state t WHERE id = stream_table);
    couple integer;
BEGIN
    FOR couple IN SELECT id FROM couplet.couple_state WHERE table_id = stream_table AND (runtime -> 'delta')::boolean LOOP
        PERFORM couplet.revisit(couple, 'base', 'true');
        PERFORM couplet.restart_couple(couple, false);
    END LOOP;
    DELETE FROM couplet.fingerprints WHERE table_id = stream_table;
    PERFORM set_config('couplet.loading', rel::oid::text, true);
    EXECUTE format('UPDATE %s SET %I = %s WHERE %2$I <> %3$s', rel, name, value);
    PERFORM set_config('couplet.loading', '', true);
END $$;

-- Lets the key of a base table have duplicates and NULL while it is converted. A publication needs another identity meanwhile.
CREATE FUNCTION couplet.drop_primary_key(rel regclass) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE (SELECT format('ALTER TABLE %1$s DROP CONSTRAINT %2$I, REPLICA IDENTITY FULL; ALTER TABLE %1$s %3$s', rel, conname, string_agg(format('ALTER %I DROP NOT NULL', attname), ', '))
             FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey) WHERE conrelid = rel AND contype = 'p' GROUP BY conname);
END $$;

-- Turns the columns of a stream table that copy an enum, or an array of a domain, into the types that the couples store.
-- Columns maps their names to those types.
CREATE FUNCTION couplet.retype_stream_table(stream_table integer, columns jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    rel constant regclass := (SELECT couplet.relation_of(t) FROM couplet.table_state t WHERE id = stream_table);
    guard constant text := format('couplet.stream_%s_guard', stream_table);
    note constant text := obj_description(guard::regclass, 'pg_class');
    change text;
BEGIN
    EXECUTE 'DROP VIEW ' || guard;
    FOR change IN
        SELECT format('ALTER TABLE %s %s', attrelid::regclass, string_agg(format('ALTER %I TYPE %s', attname, columns ->> attname), ', '))
        FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
        WHERE attrelid IN (rel, to_regclass(format('couplet.stream_%s_slices', stream_table))) AND columns ? attname AND typnamespace <> 'pg_catalog'::regnamespace
        GROUP BY attrelid
    LOOP
        EXECUTE change;
    END LOOP;
    EXECUTE format('CREATE VIEW %s AS SELECT * FROM %s WHERE false; COMMENT ON VIEW %1$s IS %3$L', guard, rel, note);
END $$;
