-- The merge keeps couplet.conflicting_cells from its plans. A row that is there also has a stored entry in the base,
-- so that conflicts can be listed without reading a stream table or a whole target.

CREATE FUNCTION couplet.has_conflicts(couple integer) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM couplet.conflicting_cells WHERE couple_id = couple);
END $$;

-- The parts in which a merged cell differs from upstream's, under the paths that their overrides have, and what upstream had there before.
-- It leaves out the elements of a set, since upstream can change one that has an override only by agreeing.
CREATE FUNCTION couplet.overridden_parts(mode text, name text, previous_cell text, upstream_cell text, local_cell text)
RETURNS TABLE (path text, local text, previous text, upstream text) LANGUAGE sql STABLE AS $$
    SELECT path, local, CASE WHEN keys = '[]' THEN previous_cell ELSE (previous_cell::jsonb #> ARRAY(SELECT jsonb_array_elements_text(keys)))::text END, upstream
    FROM couplet.cell_parts(mode, name, upstream_cell, upstream_cell, local_cell, upstream_cell) WHERE mode = 'keys' OR keys = '[]'
$$;

-- Deletes the conflicts that have ended without a plan, as when someone edited the cell again.
CREATE FUNCTION couplet.prune_conflicts(c couplet.couple_state) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        DELETE FROM couplet.conflicting_cells WHERE couple_id = %1$s AND (handle, "column") IN (
            SELECT handle, "column" FROM (
                SELECT handle, "column", local FROM couplet.conflicting_cells WHERE couple_id = %1$s
                EXCEPT SELECT handle, "column", local FROM couplet.couple_%1$s_conflicting_rows(NULL, NULL)) ended)$sql$, c.id);
END $$;

-- Gives the conflicts that this transaction has opened or updated to the run that has just been recorded.
CREATE FUNCTION couplet.date_conflicts(stream integer, run couplet.runs) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE couplet.conflicting_cells SET run_id = run.id, changed_at = run.finished_at
    WHERE run_id IS NULL AND couple_id = ANY (ARRAY(SELECT id FROM couplet.couple_state WHERE stream_id = stream));
END $$;

-- Replaces the handle, the column and the values of a couple's conflicts by what a query on the rows conflict gives, and drops the rest.
CREATE FUNCTION couplet.rewrite_conflicts(couple integer, query text) RETURNS void
LANGUAGE plpgsql SET timezone = 'UTC' SET datestyle = 'ISO, YMD' SET intervalstyle = postgres SET extra_float_digits = 1 AS $$
BEGIN
    IF couplet.has_conflicts(couple) THEN
        PERFORM set_config('timezone', s.timezone, true) FROM couplet.stream_state s JOIN couplet.couple_state c ON c.stream_id = s.id WHERE c.id = couple;
        -- The sort has all rows deleted before the first is inserted.
        EXECUTE format($sql$
            WITH conflict AS (DELETE FROM couplet.conflicting_cells WHERE couple_id = $1 RETURNING *)
            INSERT INTO couplet.conflicting_cells SELECT $1, * FROM (%s) rewritten ORDER BY changed_at DESC ON CONFLICT DO NOTHING$sql$, query) USING couple;
    END IF;
END $$;

-- How many conflicts a couple has. While its target is migrated, locked or out of the role's reach, it is as many as the runs left.
CREATE FUNCTION couplet.count_conflicts(stream text, c couplet.couple_state) RETURNS bigint
LANGUAGE plpgsql SET lock_timeout = '100ms' AS $$
BEGIN
    IF NOT couplet.has_conflicts(c.id) THEN
        RETURN 0;
    END IF;
    RETURN (SELECT count(*) FROM couplet.overrides_with_digests(stream, c.name, NULL, only_conflicts => true));
EXCEPTION WHEN OTHERS THEN
    RETURN (SELECT count(*) FROM couplet.conflicting_cells WHERE couple_id = c.id);
END $$;

-- Ends the conflicts among the items that couplet.begin_release has selected, and reports as couplet.end_release does.
CREATE FUNCTION couplet.keep(stream_name text, options couplet.merge_options, most bigint) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog SET jit = off SET work_mem = '256MB' AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.find_couples(stream_name, options.couples[1]) x);
    step bigint;
BEGIN
    PERFORM couplet.temp_table('couplet_keep_items', 'position tid, number bigint, kind text, handle text[], "column" text, reason text, cells text[]');
    -- A selection of whole rows, or of all, is about only those of its overrides that are conflicts.
    INSERT INTO pg_temp.couplet_keep_items
    SELECT position, number, kind, handle, "column", reason, cells FROM (
        SELECT item.ctid AS position, item.number, item.kind, item.handle, item."column", conflict.kind IS NOT NULL AS is_conflict,
               bool_or(conflict.kind IS NOT NULL) OVER (PARTITION BY item.number) AS has_conflict,
               coalesce(item.reason, CASE WHEN conflict.kind IS NULL THEN 'it is not a conflict' END) AS reason,
               ARRAY[[item."column", conflict.local, conflict.upstream]] AS cells
        FROM pg_temp.couplet_release_items item
        LEFT JOIN couplet.overrides_with_digests(stream_name, c.name, NULL, only_conflicts => true) conflict USING (handle, "column")) selected
    WHERE is_conflict OR number IS NOT NULL AND NOT has_conflict;
    ANALYZE pg_temp.couplet_keep_items;

    DELETE FROM couplet.conflicting_cells conflict USING pg_temp.couplet_keep_items item
    WHERE conflict.couple_id = c.id AND (conflict.handle, conflict."column") = (item.handle, item."column") AND item.reason IS NULL;
    step := CASE WHEN FOUND THEN couplet.start_journal_step(c.id) END;
    IF step IS NOT NULL THEN
        EXECUTE couplet.journal_statement(step, 'keep', 'SELECT DISTINCT handle, cells FROM pg_temp.couplet_keep_items WHERE reason IS NULL');
    END IF;
    RETURN (
        SELECT jsonb_build_object('done', count(*) - count(reason), 'left', count(reason), 'items', ARRAY(
            SELECT jsonb_strip_nulls(jsonb_build_object(
                'kind', kind, 'handle', handle, 'column', "column", 'status', CASE WHEN reason IS NULL THEN 'done' ELSE 'left' END, 'reason', reason))
            FROM (SELECT * FROM pg_temp.couplet_keep_items ORDER BY reason IS NULL, number, position LIMIT most) listed))
        FROM pg_temp.couplet_keep_items);
END $$;
