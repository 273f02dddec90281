-- The counts of a merge, which the guards and the report read, are in pg_temp.couplet_counts. A sum over a couple's rows gives each.

-- A trigger on a target may run another stream, so the tables that all streams share keep their rows.
CREATE FUNCTION couplet.create_working_tables(couples couplet.couple_state[], options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    -- staged rows are in the delta; added and departed ones change the number of handles that upstream has;
    -- marked rows were updated by missing.set; written counts each update, of which a row can take two.
    -- cells and marked_cells are those of one column that the updated and the marked rows changed.
    PERFORM couplet.temp_table('couplet_counts', $columns$
        couple_id integer, slice text DEFAULT '{}', staged bigint, added bigint, departed bigint, to_delete bigint, deleted_locally bigint,
        inserted bigint, updated bigint, marked bigint, deleted bigint, adopted bigint, overridden bigint, excluded bigint,
        conflicts bigint, written bigint, column_name text, cells bigint, marked_cells bigint$columns$, keep => true);
    PERFORM couplet.temp_table('couplet_listed', 'couple_id integer, action text, handle text[], reason text, cells text[], relation text', keep => true);
    PERFORM couplet.temp_table('couplet_departures', $columns$
        couple_id integer, entry tid, delta_row tid, slice text, was text, state text, reason text,
        table_oid oid, row_ctid tid, row_xmin xid, handle text[]$columns$, keep => true);
    DELETE FROM pg_temp.couplet_counts WHERE couple_id = ANY (ARRAY(SELECT id FROM unnest(couples)));
    PERFORM couplet.provide_slices(couplet.options_for_table(options, table_id))
    FROM unnest(couples) WHERE (runtime -> 'sliced')::boolean GROUP BY table_id;
END $$;

CREATE FUNCTION couplet.count_plan(c couplet.couple_state, options couplet.merge_options) RETURNS couplet.plan_counts
LANGUAGE plpgsql AS $$
DECLARE
    scoped constant boolean := c.layout ? 'scope';
    fields constant jsonb := couplet.written_fields(c);
    total couplet.plan_counts;
    kind record;
BEGIN
    total := ROW(0, 0, 0, 0, 0);
    IF options.first_load THEN -- Its rows are not in the plan's table, and have been counted.
        SELECT coalesce(sum(inserted), 0) INTO total.inserted FROM pg_temp.couplet_counts WHERE couple_id = c.id;
    END IF;
    FOR kind IN EXECUTE format(
        'SELECT %s, action, was, blocked, changed, count(*) AS rows, %s AS cells FROM pg_temp.couplet_plan_%s GROUP BY %s action, was, blocked, changed',
        CASE WHEN scoped THEN 'slice, base_slice' ELSE $sql$'{}' AS slice, NULL AS base_slice$sql$ END,
        couplet.count_writes(fields), c.id, CASE WHEN scoped THEN 'slice, base_slice,' END)
    LOOP
        INSERT INTO pg_temp.couplet_counts (couple_id, slice, added, inserted, updated, adopted, overridden, excluded, deleted_locally)
        VALUES (c.id, kind.slice,
            CASE WHEN kind.was IS NULL OR kind.slice <> kind.base_slice THEN kind.rows END,
            CASE WHEN kind.action = 'insert' THEN kind.rows END,
            CASE WHEN kind.action = 'update' THEN kind.rows END,
            CASE WHEN kind.action IN ('update', 'none') AND coalesce(kind.was, 'new') = 'new' THEN kind.rows END,
            CASE WHEN kind.action <> 'wait' AND kind.blocked THEN kind.rows END,
            CASE WHEN kind.action = 'exclude' AND kind.changed THEN kind.rows END,
            CASE WHEN kind.action = 'exclude' AND kind.was = 'synced' AND NOT options.release THEN kind.rows END)
        RETURNING total.inserted + coalesce(inserted, 0), total.updated + coalesce(updated, 0),
            total.overridden + coalesce(overridden, 0), total.excluded + coalesce(excluded, 0),
            total.waiting + CASE WHEN kind.action = 'wait' THEN kind.rows ELSE 0 END
        INTO total;
        IF kind.action = 'update' THEN
            INSERT INTO pg_temp.couplet_counts (couple_id, slice, column_name, cells)
            SELECT c.id, kind.slice, fields -> (number::integer - 1) ->> 'column', cells
            FROM unnest(kind.cells) WITH ORDINALITY counted (cells, number) WHERE cells > 0;
        END IF;
        IF kind.slice <> kind.base_slice THEN
            INSERT INTO pg_temp.couplet_counts (couple_id, slice, added) VALUES (c.id, kind.base_slice, -kind.rows);
        END IF;
    END LOOP;
    RETURN total;
END $$;

-- The fields that a plan has a verdict for.
CREATE FUNCTION couplet.written_fields(c couplet.couple_state) RETURNS jsonb
LANGUAGE sql IMMUTABLE AS $$ SELECT (c.runtime -> 'cells') || coalesce(c.runtime -> 'restorable', '[]') $$;

-- An expression that counts, in a group of a plan's rows, the writes of each of some sqlgen.RuntimeFields.
CREATE FUNCTION couplet.count_writes(fields jsonb) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT format('ARRAY[%s]::bigint[]', string_agg(format($sql$count(*) FILTER (WHERE %s = 'write')$sql$, field ->> 'verdict'), ', ' ORDER BY number))
    FROM jsonb_array_elements(fields) WITH ORDINALITY listed (field, number)
$$;

-- Counts the plan of missing.set, and returns the number of its updates.
CREATE FUNCTION couplet.count_marked(c couplet.couple_state) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    fields constant jsonb := couplet.written_fields(c);
    updates bigint;
    writes bigint[];
BEGIN
    EXECUTE format($sql$SELECT count(*), %s FROM pg_temp.couplet_plan_%s WHERE action = 'update'$sql$, couplet.count_writes(fields), c.id) INTO updates, writes;
    INSERT INTO pg_temp.couplet_counts (couple_id, marked, column_name, marked_cells)
    SELECT c.id, updates, NULL, NULL
    UNION ALL SELECT c.id, NULL, fields -> (number::integer - 1) ->> 'column', cells FROM unnest(writes) WITH ORDINALITY counted (cells, number) WHERE cells > 0;
    RETURN updates;
END $$;

-- Ends a merge: stores how many handles upstream has, for the guards, and reports on each couple.
CREATE FUNCTION couplet.finish_couples(couples couplet.couple_state[], options couplet.merge_options) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    c couplet.couple_state;
    report jsonb;
    reports jsonb := '[]';
BEGIN
    FOR c IN SELECT * FROM unnest(couples) ORDER BY position LOOP
        INSERT INTO couplet.slice_state AS stored
        SELECT c.id, slice, coalesce(sum(added), 0) - coalesce(sum(departed), 0)
        FROM pg_temp.couplet_counts WHERE couple_id = c.id
        GROUP BY slice HAVING coalesce(sum(added), 0) <> coalesce(sum(departed), 0)
        ON CONFLICT (couple_id, slice) DO UPDATE SET known = stored.known + excluded.known;
        IF FOUND THEN
            DELETE FROM couplet.slice_state WHERE couple_id = c.id AND known = 0;
        END IF;

        SELECT jsonb_build_object(
            'name', c.name, 'target', c.definition ->> 'target',
            'inserted', coalesce(sum(inserted), 0), 'updated', coalesce(sum(updated), 0) + coalesce(sum(marked), 0),
            'deleted', coalesce(sum(deleted), 0), 'adopted', coalesce(sum(adopted), 0), 'conflicts', coalesce(sum(conflicts), 0),
            'overridden', coalesce(sum(overridden), 0), 'excluded', coalesce(sum(excluded), 0),
            'columns', (SELECT jsonb_agg(counted ORDER BY cells DESC, name COLLATE "C") FROM (
                SELECT column_name AS name, sum(coalesce(cells, marked_cells)) AS cells FROM pg_temp.couplet_counts
                WHERE couple_id = c.id AND column_name IS NOT NULL GROUP BY column_name) counted))
        INTO report FROM pg_temp.couplet_counts WHERE couple_id = c.id;
        reports := reports || (report || couplet.pending(c.id));

        -- A sequence does not roll back, so it moves only once nothing can stop the run.
        IF (report -> 'inserted')::bigint + (report -> 'updated')::bigint > 0 AND NOT options.dry_run THEN
            PERFORM couplet.advance_sequence(value::regclass, c.target, key) FROM jsonb_each_text(c.runtime -> 'sequences');
        END IF;
    END LOOP;
    RETURN reports;
END $$;

-- The held and waiting rows of a couple, counted by reason.
CREATE FUNCTION couplet.pending(couple integer) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    counts jsonb;
BEGIN
    EXECUTE format($sql$
        SELECT jsonb_build_object(
            'held', coalesce(sum(rows) FILTER (WHERE state = 'held'), 0),
            'waiting', coalesce(sum(rows) FILTER (WHERE state = 'waiting'), 0),
            'reasons', jsonb_agg(pending ORDER BY state, rows DESC, reason))
        FROM (SELECT 'held' AS state, reason, count(*) AS rows FROM couplet.base_%1$s WHERE state = 'held' GROUP BY reason
              UNION ALL
              SELECT 'waiting', reason, count(*) FROM couplet.base_%1$s WHERE revisit AND reason IS NOT NULL GROUP BY reason) pending
        $sql$, couple) INTO counts;
    RETURN counts;
END $$;

-- Moves a sequence past the values that upstream gave its column, so that the application's next insert succeeds.
CREATE FUNCTION couplet.advance_sequence(sequence regclass, target regclass, name text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    settings constant pg_sequence := (SELECT s FROM pg_sequence s WHERE seqrelid = sequence);
BEGIN
    IF (SELECT typcategory FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = target AND attname = name) = 'N' THEN
        EXECUTE format(
            'SELECT setval($1, used::bigint) FROM (SELECT %1$s(%2$I) AS used FROM %3$s WHERE %2$I BETWEEN $3 AND $4) target, %4$s sequence
             WHERE sign($2) * (used::numeric - sequence.last_value) >= sequence.is_called::integer',
            CASE WHEN settings.seqincrement > 0 THEN 'max' ELSE 'min' END, name, target, sequence)
        USING sequence, settings.seqincrement::numeric, settings.seqmin, settings.seqmax;
    END IF;
END $$;
