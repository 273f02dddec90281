-- A trigger, a rule or a cascading key can write rows that the plan does not name, in any couple's target. Those writes are no local edits.
-- The server's counts for the transaction show whether there were any. A cursor that was opened before them still gives the rows as they were.

-- How many rows of a table, with its partitions, the transaction has updated or deleted.
CREATE FUNCTION couplet.writes_to(rel regclass) RETURNS bigint
LANGUAGE sql AS $$
    SELECT sum(pg_stat_get_xact_tuples_updated(relid) + pg_stat_get_xact_tuples_deleted(relid))
    FROM unnest(couplet.table_and_descendants(rel)) relid
$$;

-- The 64-bit form of a recent transaction id.
CREATE FUNCTION couplet.full_xid(id xid) RETURNS xid8
LANGUAGE sql STABLE AS $$
    SELECT greatest(0, own + (((id::text::bigint - own) << 32) >> 32))::text::xid8 FROM (SELECT pg_current_xact_id_if_assigned()::text::bigint) current (own)
$$;

-- What became of a transaction that is no older than another, and otherwise NULL.
CREATE FUNCTION couplet.status_since(id xid, oldest xid8) RETURNS text
LANGUAGE plpgsql STRICT AS $$
BEGIN
    RETURN CASE WHEN couplet.full_xid(id) >= oldest THEN pg_xact_status(couplet.full_xid(id)) END;
EXCEPTION WHEN invalid_parameter_value THEN -- It seems to be in the future: the row is frozen, or the id is a multixact's.
    RETURN NULL;
END $$;

-- Whether this transaction wrote a row that it can see, given the row's xmin.
CREATE FUNCTION couplet.is_own(row_xmin xid) RETURNS boolean
LANGUAGE sql AS $$
    SELECT CASE WHEN age(row_xmin) > 0 THEN false ELSE couplet.status_since(row_xmin, pg_current_xact_id_if_assigned()) IS NOT DISTINCT FROM 'in progress' END
$$;

-- The handle of the row target as text, and its cells as an array of text.
CREATE FUNCTION couplet.row_image(c couplet.couple_state, OUT handle text, OUT cells text)
LANGUAGE sql STABLE AS $$
    SELECT (SELECT format('ROW(%s)::text', string_agg(format('target.%I', name), ', ')) FROM jsonb_array_elements_text(c.definition -> 'handle') name),
           (SELECT format('ARRAY[%s]::text[]', string_agg(format('target.%I::text COLLATE "default"', cell ->> 'column'), ', ')) FROM jsonb_array_elements(c.runtime -> 'cells') cell)
$$;

-- Begins an attempt. It opens cursors for the couples whose targets have triggers, and for those that the stream has been seen to write indirectly.
CREATE FUNCTION couplet.watch_targets(stream couplet.stream_state, couples couplet.couple_state[]) RETURNS couplet.watched_target[]
LANGUAGE plpgsql AS $$
DECLARE
    c couplet.couple_state;
    watched couplet.watched_target[] := '{}';
    with_cursor boolean;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = ANY (ARRAY(SELECT target FROM unnest(couples))) AND (relhastriggers OR relhasrules OR relhassubclass)) THEN
        RETURN watched;
    END IF;
    FOR c IN SELECT * FROM couplet.couple_state WHERE shape <> '' LOOP
        with_cursor := c.id = ANY (stream.watched_couples) OR c.stream_id = stream.id AND c.layout ? 'rewrites';
        CONTINUE WHEN with_cursor AND NOT couplet.can_watch(c);
        watched := watched || couplet.watch_target(c, couplet.writes_to(c.target), with_cursor);
        -- Until they are generated anew, such a couple's functions forget what was accepted before their turn.
        IF with_cursor AND c.stream_id = stream.id AND (NOT c.layout ? 'rewrites' OR c.digest = '') THEN
            watched := watched || couplet.watch_target(c, couplet.writes_to(c.target), with_cursor, only_at_end => true);
        END IF;
    END LOOP;
    RETURN watched;
END $$;

-- A couple whose target has changed, or is closed to this role, cannot be told of anything.
CREATE FUNCTION couplet.can_watch(c couplet.couple_state) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT (c.shape <> couplet.target_fingerprint(c.target, c.runtime -> 'written')) IS NOT TRUE AND has_table_privilege(c.target, 'SELECT') IS TRUE
$$;

-- The cursor also has the rows that the transaction wrote earlier, since a caller from SQL may have edited them.
CREATE FUNCTION couplet.watch_target(c couplet.couple_state, unplanned_writes bigint, with_cursor boolean, only_at_end boolean DEFAULT false)
RETURNS couplet.watched_target LANGUAGE plpgsql AS $$
DECLARE
    watched couplet.watched_target := ROW(c.id, c.target, unplanned_writes, NULL, pg_snapshot_xmin(pg_current_snapshot()), only_at_end);
    old_rows refcursor;
    image record;
BEGIN
    IF with_cursor THEN
        image := couplet.row_image(c);
        OPEN old_rows NO SCROLL FOR EXECUTE format($sql$
            SELECT %s AS handle, %s AS cells, %s AS unsynced, target.xmax AS writer FROM %s target WHERE (NOT target.xmax = 0 OR couplet.is_own(target.xmin)) AND (%s)$sql$,
            image.handle, image.cells, coalesce(couplet.earlier_cells(c, NULL), 'NULL::jsonb'), c.target, coalesce(c.layout ->> 'target_where', 'true'));
        watched.old_rows := old_rows;
    END IF;
    RETURN watched;
END $$;

-- Accepts the indirect writes so far to the targets of some couples, which are about to be planned, and returns what to watch from then on.
-- With NULL for those couples, it does so for all targets, and ends the watch.
-- If the attempt wrote indirectly where no cursor was open, it raises CP007 with those couples, and the next attempt opens one.
CREATE FUNCTION couplet.record_indirect_writes(
    watched couplet.watched_target[], next_couples couplet.couple_state[], couples couplet.couple_state[], options couplet.merge_options)
RETURNS couplet.watched_target[] LANGUAGE plpgsql AS $$
DECLARE
    watch couplet.watched_target;
    c couplet.couple_state;
    unplanned_writes bigint;
    unwatched integer[];
BEGIN
    FOR i IN 1..cardinality(watched) LOOP
        watch := watched[i];
        CONTINUE WHEN next_couples IS NOT NULL AND (watch.only_at_end OR watch.target NOT IN (SELECT target FROM unnest(next_couples)));
        SELECT couplet.writes_to(watch.target) - coalesce(sum(written), 0) - coalesce(sum(deleted), 0) INTO unplanned_writes
        FROM pg_temp.couplet_counts JOIN unnest(couples) own ON own.id = couple_id WHERE own.target = watch.target;
        IF unplanned_writes > watch.unplanned_writes AND watch.old_rows IS NULL THEN
            unwatched := unwatched || watch.couple_id;
        ELSIF unplanned_writes > watch.unplanned_writes THEN
            SELECT * INTO c FROM couplet.couple_state WHERE id = watch.couple_id;
            PERFORM couplet.accept_own_writes(c, watch, options, planned => c.id IN (SELECT id FROM unnest(couples)) AND c.id <> ALL (options.unwritten));
            EXECUTE format('CLOSE %I', watch.old_rows);
            watched[i] := couplet.watch_target(c, unplanned_writes, with_cursor => next_couples IS NOT NULL);
        ELSIF next_couples IS NULL AND watch.old_rows IS NOT NULL THEN
            EXECUTE format('CLOSE %I', watch.old_rows);
        END IF;
    END LOOP;
    IF unwatched IS NOT NULL THEN
        RAISE USING ERRCODE = 'CP007', MESSAGE = 'the run wrote to a target indirectly', DETAIL = unwatched;
    END IF;
    RETURN watched;
END $$;

-- Stores in a couple's base what this transaction left in the cells that it changed, unless they had an override. The rows that it deleted are inserted again.
-- With planned, the couple has run in this merge, and the cells that its plan wrote count too, even if a trigger gave them their old values.
CREATE FUNCTION couplet.accept_own_writes(c couplet.couple_state, watched couplet.watched_target, options couplet.merge_options, planned boolean)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog SET timezone = 'UTC' AS $$
DECLARE
    image constant record := couplet.row_image(c);
    old_rows refcursor := watched.old_rows;
    old record;
    identity constant text := couplet.identity_list(c);
    deleted constant text := format($sql$
        base.state <> 'new' AND ROW(%s)::text IN (SELECT handle FROM pg_temp.couplet_old_rows WHERE NOT replaced_elsewhere)
        AND NOT EXISTS (SELECT FROM %s target WHERE %s)$sql$, c.runtime ->> 'locator', c.target, c.runtime ->> 'locates');
    -- The rows that this transaction wrote, each with what it was before, which is NULL for a new row.
    ours text := format($sql$
        (SELECT *, xmin, ctid, tableoid FROM %s WHERE couplet.is_own(xmin) OFFSET 0) target LEFT JOIN pg_temp.couplet_old_rows earlier ON earlier.handle = %s$sql$,
        c.target, image.handle);
    is_new constant text := format('earlier.handle IS NULL AND (%s)', coalesce(c.layout ->> 'target_where', 'true'));
    -- The condition that it left a cell other than the base has it.
    differs text;
    assignments text;
    changed bigint;
BEGIN
    PERFORM couplet.lock_table(c.target, true), couplet.use_settings(c);
    PERFORM couplet.temp_table('couplet_old_rows', 'handle text, cells text[], unsynced jsonb, replaced_elsewhere boolean');
    LOOP
        FETCH old_rows INTO old;
        EXIT WHEN NOT FOUND;
        INSERT INTO pg_temp.couplet_old_rows
        VALUES (old.handle, old.cells, old.unsynced, couplet.status_since(old.writer, watched.oldest_running) IS NOT DISTINCT FROM 'committed');
    END LOOP;
    ANALYZE pg_temp.couplet_old_rows (handle);

    IF NOT planned AND (c.layout -> 'derived')::boolean AND (couplet.options_for_table(options, c.table_id)).removed THEN
        -- The base of a row that this delivery changes is no longer in the stream table.
        PERFORM couplet.revisit(c.id, 'removed', format($sql$
            ROW(%2$s)::text IN (SELECT handle FROM pg_temp.couplet_old_rows)
            AND (%3$s) IN (SELECT %3$s FROM couplet.couple_%1$s_upstream() WHERE source_row > %4$s)
            AND NOT EXISTS (SELECT FROM couplet.base_%1$s entry WHERE (%3$s) = (%5$s))$sql$,
            c.id, c.runtime ->> 'locator', identity, c.seen_row,
            (SELECT string_agg('base.' || name, ', ') FROM jsonb_array_elements_text(c.runtime -> 'identity') name)));
    END IF;
    PERFORM couplet.revisit(c.id, 'base', deleted);
    EXECUTE format($sql$
        UPDATE couplet.base_%s base SET state = 'new', unset = $1, reason = 'a trigger or a cascade deleted the row' WHERE base.revisit AND %s$sql$, c.id, deleted)
    USING couplet.cell_columns(c);

    PERFORM couplet.remember_cells(c, format('%s JOIN couplet.couple_%s_base() base ON %s AND (%s OR NOT earlier.replaced_elsewhere)', ours, c.id, c.runtime ->> 'locates', is_new), NULL);

    planned := planned AND pg_relation_size(to_regclass('pg_temp.couplet_delta_' || c.id)) > 0 AND to_regclass('pg_temp.couplet_plan_' || c.id) IS NOT NULL;
    SELECT string_agg(format('%s::text IS DISTINCT FROM (%s)::text COLLATE "default"', accepted, left_there), ' OR '),
           string_agg(format('%s = %s', cell ->> 'stored', accepted), ', ')
    INTO differs, assignments
    FROM jsonb_array_elements(c.runtime -> 'cells') WITH ORDINALITY cells (cell, number),
         format('target.%I%s', cell ->> 'column', cell ->> 'to_field') now,
         format('CASE WHEN base.rewritten THEN base.%s ELSE base.%s END', cell ->> 'stored', cell ->> 'name') left_there,
         concat(format($sql$%1$s OR NOT earlier.replaced_elsewhere AND earlier.cells[%2$s] IS DISTINCT FROM %3$s::text COLLATE "default"
                            AND (earlier.cells[%2$s] IS NOT DISTINCT FROM base.%4$s::text COLLATE "default"
                                 OR base.rewritten AND earlier.cells[%2$s] IS NOT DISTINCT FROM base.%5$s::text COLLATE "default")$sql$,
                       is_new, number, now, cell ->> 'name', cell ->> 'stored'),
                CASE WHEN planned THEN format($sql$ OR listed.action = 'update' AND listed.%s IN ('write', 'keep')$sql$, cell ->> 'verdict') END) is_ours,
         -- In a cell that is merged in parts, a local edit of one part does not make the changes to the others local.
         concat('CASE ',
                CASE WHEN cell ? 'merge' AND planned THEN format($sql$
                    WHEN listed.action = 'update' AND (listed.%2$s).verdict IS NOT NULL
                    THEN couplet.merge_parts(%1$L, (listed.%2$s).value, %3$s::text COLLATE "default", (listed.%2$s).unedited)::%4$s $sql$,
                    cell ->> 'merge', cell ->> 'parts', now, cell ->> 'type') END,
                format('WHEN %s THEN %s ', is_ours, now),
                CASE WHEN cell ? 'merge' THEN format($sql$
                    WHEN NOT earlier.replaced_elsewhere THEN couplet.merge_parts(%L, earlier.cells[%s], %s::text COLLATE "default", (%s)::text)::%s $sql$,
                    cell ->> 'merge', number, now, left_there, cell ->> 'type') END,
                format('ELSE %s END', left_there)) accepted;
    IF differs IS NULL THEN
        RETURN;
    END IF;
    ours := ours || CASE WHEN planned THEN format(' LEFT JOIN pg_temp.couplet_plan_%s listed ON %s', c.id, c.runtime ->> 'locates_listed') ELSE '' END;
    EXECUTE format($sql$
        INSERT INTO couplet.base_%1$s SELECT base.* FROM couplet.couple_%1$s_base() base WHERE EXISTS (SELECT FROM %2$s WHERE %3$s AND (%4$s))
        ORDER BY num_nulls(%5$s), %5$s ON CONFLICT DO NOTHING$sql$, c.id, ours, c.runtime ->> 'locates', differs, identity);
    EXECUTE format('UPDATE couplet.base_%s base SET rewritten = true, %s FROM %s WHERE %s AND (%s)', c.id, assignments, ours, c.runtime ->> 'locates', differs);
    GET DIAGNOSTICS changed = ROW_COUNT;
    -- Only functions that are generated with this setting keep what the target stored when they next plan the row.
    UPDATE couplet.couple_state SET layout = layout || '{"rewrites": true}', digest = '' WHERE id = c.id AND changed > 0 AND NOT layout ? 'rewrites';
END $$;
