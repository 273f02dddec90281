-- A couple's delta is the rows that need a decision. Its generated function delta, or release, puts them in pg_temp.couplet_delta_<id>.

CREATE FUNCTION couplet.find_delta(c couplet.couple_state, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    refused text[] := '{}';
BEGIN
    PERFORM couplet.temp_table('couplet_delta_' || c.id, c.runtime ->> 'delta_columns');
    PERFORM couplet.run_step(c, CASE WHEN options.release THEN 'release' ELSE 'delta' END, options);
EXCEPTION WHEN data_exception OR check_violation OR not_null_violation OR raise_exception THEN
    IF NOT options.release THEN
        refused := couplet.refuse_unconvertible_rows(c);
    END IF;
    IF cardinality(refused) = 0 THEN
        RAISE;
    END IF;
    PERFORM couplet.leave_out_rows(c, refused);
    PERFORM couplet.find_delta(c, options);
END $$;

-- Refuses the rows of a delta that have NULL in their handle, or the handle of an earlier row. A listing goes on without them.
CREATE FUNCTION couplet.refuse_handles(couple integer) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = couple);
    fault record;
    refused tid[];
BEGIN
    FOR fault IN EXECUTE format($sql$
        SELECT delta_ctid, %1$s AS handle, has_null, copies, ARRAY[source_row, first_row]::text[] AS source_rows
        FROM (SELECT ctid AS delta_ctid, %2$s, source_row, num_nulls(%2$s) > 0 AS has_null, count(*) OVER (PARTITION BY %2$s) AS copies,
                     first_value(source_row) OVER same_handle AS first_row, row_number() OVER same_handle AS copy
              FROM pg_temp.couplet_delta_%3$s WHERE slice IS NOT NULL WINDOW same_handle AS (PARTITION BY %2$s ORDER BY source_row)) plan
        WHERE copy > 1 OR has_null ORDER BY first_row, source_row, delta_ctid$sql$, c.runtime ->> 'plan_handle', couplet.identity_list(c), couple)
    LOOP
        PERFORM couplet.refuse_handle(couple, fault.handle, fault.has_null, fault.copies, fault.source_rows);
        refused := array_append(refused, fault.delta_ctid);
    END LOOP;
    EXECUTE format('DELETE FROM pg_temp.couplet_delta_%s WHERE ctid IN (SELECT unnest($1))', couple) USING refused;
END $$;

-- Whether the delta is a large stream table whose every row is new to an empty target. Copying it would take long, and find
-- nothing that the target's unique index does not.
CREATE FUNCTION couplet.is_first_load(c couplet.couple_state, options couplet.merge_options) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    both_empty boolean;
BEGIN
    IF options.release OR NOT (c.runtime -> 'index_finds_duplicates')::boolean OR EXISTS (SELECT FROM couplet.keyless_parents(c.id)) THEN
        RETURN false;
    END IF;
    EXECUTE format('SELECT NOT EXISTS (SELECT FROM couplet.base_%s) AND NOT EXISTS (SELECT FROM %s)', c.id, c.target) INTO both_empty;
    RETURN both_empty AND couplet.exceeds('first_load_in_place', (SELECT last_row FROM couplet.table_state WHERE id = c.table_id), 5000);
EXCEPTION WHEN insufficient_privilege THEN
    RETURN false; -- couplet.require_grants names what is missing.
END $$;

-- Notes that a couple does not run although its table has changed. It will need the base of the rows that were removed.
CREATE FUNCTION couplet.skip_couple(c couplet.couple_state, loaded couplet.table_options) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF loaded.removed AND (c.runtime -> 'delta')::boolean THEN
        PERFORM couplet.revisit(c.id, 'removed', 'true');
    END IF;
    UPDATE couplet.couple_state SET behind = true WHERE id = c.id AND NOT behind AND (loaded.added OR loaded.removed);
END $$;

-- Readies the table of the rows that the refresh removed, or an empty one if it removed none.
CREATE FUNCTION couplet.provide_removed_rows(loaded couplet.table_options) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT loaded.removed THEN
        PERFORM couplet.temp_table('couplet_removed_' || loaded.id, couplet.column_definitions(loaded.id, NULL));
    END IF;
END $$;

-- Readies the table of the slices that the refresh delivered or, if there was none, of all slices.
CREATE FUNCTION couplet.provide_slices(loaded couplet.table_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    stream_table constant couplet.table_state := (SELECT t FROM couplet.table_state t WHERE id = loaded.id);
    scope constant text := (SELECT string_agg(quote_ident(name), ', ') FROM unnest(stream_table.scope) name);
BEGIN
    IF NOT loaded.refreshed THEN
        PERFORM couplet.temp_table('couplet_slices_' || loaded.id, couplet.column_definitions(loaded.id, stream_table.scope) || ', _couplet_rows bigint');
        EXECUTE format('INSERT INTO pg_temp.couplet_slices_%s (%s, _couplet_rows) SELECT %2$s, count(*) FROM %s GROUP BY %2$s',
                       loaded.id, scope, couplet.relation_of(stream_table));
    END IF;
    -- Without statistics on both, the planner reads the whole stream table to find one slice.
    EXECUTE format('ANALYZE pg_temp.couplet_slices_%s (%s)', loaded.id, scope);
    PERFORM couplet.analyze_if_resized(couplet.relation_of(stream_table), scope || ', _couplet_row');
END $$;

-- The definitions of a stream table's columns: those named, or all.
CREATE FUNCTION couplet.column_definitions(table_id integer, names text[]) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT string_agg(format('"%s" %s', replace(attname, '"', '""'), format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
        FROM pg_attribute
        WHERE attrelid = (SELECT couplet.relation_of(t) FROM couplet.table_state t WHERE id = table_id)
          AND attnum > 0 AND NOT attisdropped AND (names IS NULL OR attname = ANY (names)));
END $$;
