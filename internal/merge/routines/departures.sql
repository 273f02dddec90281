-- The plan for rows that have left upstream is pg_temp.couplet_departures, which all couples share since their rows refer to each other.
-- Its state is the entry's next: held to delete the row once nothing keeps it, or NULL to forget the entry.

-- Plans the rows that a couple's delta has lost, and applies the guards to them.
CREATE FUNCTION couplet.plan_new_departures(c couplet.couple_state, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF couplet.plan_departures(c, options, with_delta => true) THEN
        PERFORM couplet.protect_rejected_rows(c);
        PERFORM couplet.run_step(c, 'hand_over', options);
        INSERT INTO pg_temp.couplet_counts (couple_id, slice, departed, to_delete)
        SELECT c.id, slice, count(*) FILTER (WHERE was IN ('new', 'synced', 'excluded') AND state IS DISTINCT FROM was),
               count(*) FILTER (WHERE state = 'held' AND was <> 'held' AND c.definition ->> 'missing' <> 'keep')
        FROM pg_temp.couplet_departures WHERE couple_id = c.id GROUP BY slice;
    END IF;
    PERFORM couplet.guard_departures(c, options);

    IF c.definition ->> 'missing' IN ('keep', 'set') THEN
        IF couplet.save_departures(c) THEN
            PERFORM couplet.run_step(c, 'set_missing', options);
            EXECUTE format($sql$UPDATE couplet.base_%s SET state = 'kept', reason = NULL WHERE state = 'held' AND ($1 OR reason IS NULL)$sql$, c.id)
            USING c.definition ->> 'missing' = 'keep'; -- A row that missing.set could not write stays held, with the reason.
        END IF;
    ELSIF (c.runtime -> 'has_peers')::boolean THEN
        PERFORM couplet.save_departures(c); -- What holds a row depends on the entries that all its couples have for it.
    END IF;
END $$;

-- Adds a couple's held and leaving entries to the plan, and with_delta the rows that left and have no entry. Reports whether there were any.
CREATE FUNCTION couplet.plan_departures(c couplet.couple_state, options couplet.merge_options, with_delta boolean) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    any_planned boolean;
BEGIN
    EXECUTE format('SELECT couplet.couple_%s_plan_departures($1, $2)', c.id) INTO any_planned USING options, with_delta;
    RETURN any_planned;
END $$;

-- A rejected row is not a missing row: its entry stays as it was, and waits.
CREATE FUNCTION couplet.protect_rejected_rows(c couplet.couple_state) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    uncertain constant text := 'its row may be one that was rejected';
    stream_table couplet.table_state;
    candidates text;
BEGIN
    FOR stream_table IN
        SELECT * FROM couplet.table_state t WHERE load = 'snapshot' AND EXISTS (SELECT FROM couplet.rejected_rows WHERE table_id = t.id)
    LOOP
        IF stream_table.id = c.table_id AND c.runtime ? 'rejected' THEN
            candidates := format($sql$
                SELECT departure.ctid AS id, departure.slice::jsonb, %2$s
                FROM pg_temp.couplet_departures departure
                LEFT JOIN couplet.base_%1$s base ON base.ctid = departure.entry
                LEFT JOIN pg_temp.couplet_delta_%1$s delta ON delta.ctid = departure.delta_row
                WHERE departure.couple_id = %1$s AND departure.was IN ('new', 'synced', 'excluded')$sql$, c.id,
                (SELECT string_agg(format('coalesce(base.%1$s, delta.%1$s) AS key_%2$s', name, number), ', ')
                 FROM jsonb_array_elements_text(c.runtime -> 'identity') WITH ORDINALITY identity (name, number)));
            UPDATE pg_temp.couplet_departures departure
            SET state = was, reason = CASE WHEN protected.certain THEN 'its row was rejected' ELSE uncertain END
            FROM couplet.protect_rejected(stream_table.id, candidates,
                     ARRAY(SELECT jsonb_array_elements_text(c.runtime #> '{rejected,keys}')),
                     ARRAY(SELECT jsonb_array_elements_text(c.runtime #> '{rejected,needs}'))) protected
            WHERE departure.ctid = protected.id;
        ELSIF stream_table.id = c.table_id OR couplet.may_read(c, couplet.relation_of(stream_table), scalar_functions => true) THEN
            UPDATE pg_temp.couplet_departures SET state = was, reason = uncertain
            WHERE couple_id = c.id AND was IN ('new', 'synced', 'excluded') AND state IS DISTINCT FROM was;
        END IF;
    END LOOP;
END $$;

-- Moves a couple's planned departures into its base, and reports whether there were any.
CREATE FUNCTION couplet.save_departures(c couplet.couple_state) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_temp.couplet_departures WHERE couple_id = c.id) THEN
        RETURN false;
    END IF;
    UPDATE pg_temp.couplet_departures SET reason = NULL WHERE couple_id = c.id AND state IN ('gone', 'ceded') AND reason IS NOT NULL;
    EXECUTE format($sql$
        MERGE INTO couplet.base_%1$s base
        USING (SELECT * FROM pg_temp.couplet_departures WHERE couple_id = %1$s AND entry IS NOT NULL) departure ON base.ctid = departure.entry
        WHEN MATCHED AND departure.state IS NULL THEN DELETE
        WHEN MATCHED AND (base.state, base.reason, base.leaving) IS DISTINCT FROM (departure.state, departure.reason, false) THEN
            UPDATE SET state = departure.state, reason = departure.reason, leaving = false, revisit = departure.state IN ('new', 'synced', 'excluded')
        $sql$, c.id);
    IF (c.layout -> 'derived')::boolean THEN
        EXECUTE format($sql$
            SELECT couplet.couple_%1$s_add_entries(array_agg(delta_row), array_agg(state), array_agg(reason))
            FROM pg_temp.couplet_departures WHERE couple_id = %1$s AND delta_row IS NOT NULL HAVING count(*) > 0$sql$, c.id);
    END IF;
    DELETE FROM pg_temp.couplet_departures WHERE couple_id = c.id;
    PERFORM couplet.analyze_base(c);
    RETURN true;
END $$;

-- Deletes the held rows that nothing keeps, for several couples at once, so that rows which refer only to each other go together.
CREATE FUNCTION couplet.delete_departures(candidates couplet.couple_state[], options couplet.merge_options, last boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    rounds constant integer := 5;
    c couplet.couple_state;
    couples couplet.couple_state[];
    locked boolean;
BEGIN
    FOR round IN 1..rounds LOOP
        couples := '{}';
        FOREACH c IN ARRAY candidates LOOP
            CONTINUE WHEN c.definition ->> 'missing' IN ('keep', 'set');
            IF NOT last AND (c.runtime -> 'handle_has_lookups')::boolean AND EXISTS (SELECT FROM pg_temp.couplet_counts WHERE couple_id = c.id AND staged > 0) THEN
                PERFORM couplet.save_departures(c); -- The row may be back under its parent's new key.
            ELSIF EXISTS (SELECT FROM pg_temp.couplet_departures WHERE couple_id = c.id) THEN
                couples := couples || c;
            ELSIF last OR round > 1 OR options.release OR (c.runtime -> 'has_peers')::boolean THEN
                IF couplet.plan_departures(c, options, with_delta => false) THEN
                    couples := couples || c;
                END IF;
            END IF;
        END LOOP;
        IF couples = '{}' THEN
            RETURN;
        END IF;
        PERFORM couplet.analyze_if_resized('pg_temp.couplet_departures', 'row_ctid, table_oid, couple_id, state, reason');
        -- Rows that stay are found first, so that they are not locked.
        PERFORM couplet.hold_local_data(couples, options);
        PERFORM couplet.hold_referenced(couples, options, last);
        IF options.release THEN -- A release of cells deletes no row.
            UPDATE pg_temp.couplet_departures SET reason = 'the next run deletes it' WHERE state = 'held' AND reason IS NULL AND NOT couplet.releases_row(options, handle);
        END IF;
        locked := couplet.lock_departures(couples, options);
        EXIT WHEN locked OR round = rounds;
        PERFORM couplet.save_departures(x) FROM unnest(couples) x;
    END LOOP;
    -- This is a later statement than the lock, so it sees every referring row that was committed meanwhile.
    LOOP
        PERFORM couplet.hold_referenced(couples, options, last);
        EXIT WHEN couplet.try_deletes(couples, options, last);
    END LOOP;

    IF options.preview AND last THEN
        INSERT INTO pg_temp.couplet_listed (couple_id, action, handle, reason)
        SELECT couple_id, 'hold', handle, reason FROM pg_temp.couplet_departures
        WHERE couple_id IN (SELECT id FROM unnest(couples)) AND state = 'held' ORDER BY handle;
    END IF;
    PERFORM couplet.save_departures(x) FROM unnest(couples) x;
END $$;

-- Locks the rows that are to be deleted. It holds those that it cannot lock and those that have changed since they were planned,
-- and reports whether none had changed.
CREATE FUNCTION couplet.lock_departures(couples couplet.couple_state[], options couplet.merge_options) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    same_row constant text := 'target.tableoid = listed.table_oid AND target.ctid = listed.row_ctid';
    c couplet.couple_state;
    to_delete text;
    busy tid[];
    changed bigint;
    unchanged boolean := true;
BEGIN
    FOREACH c IN ARRAY couples LOOP
        CONTINUE WHEN NOT EXISTS (SELECT FROM pg_temp.couplet_departures WHERE couple_id = c.id AND state = 'held' AND reason IS NULL);
        to_delete := format($sql$listed.couple_id = %s AND listed.state = 'held' AND listed.reason IS NULL$sql$, c.id);
        busy := couplet.lock_rows(options, c.target, 'pg_temp.couplet_departures', to_delete, same_row, 'UPDATE');
        UPDATE pg_temp.couplet_departures SET reason = couplet.changed_meanwhile() WHERE ctid = ANY (busy);
        EXECUTE format($sql$
            UPDATE pg_temp.couplet_departures listed SET reason = couplet.changed_meanwhile()
            WHERE %s AND (SELECT true FROM %s target WHERE %s AND target.xmin = listed.row_xmin) IS NULL$sql$, to_delete, c.target, same_row);
        GET DIAGNOSTICS changed = ROW_COUNT;
        unchanged := unchanged AND changed = 0;
    END LOOP;
    RETURN unchanged;
END $$;

-- The reason of a row that was not examined as it is now. If it turns out to have been deleted, it is an exclusion.
CREATE FUNCTION couplet.changed_meanwhile() RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT 'it was being edited when the run came to delete it' $$;
