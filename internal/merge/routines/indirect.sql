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
    old_rows refcursor;
    image record;
    oldest_running constant xid8 := pg_snapshot_xmin(pg_current_snapshot());
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = ANY (ARRAY(SELECT target FROM unnest(couples))) AND (relhastriggers OR relhasrules OR relhassubclass)) THEN
        RETURN watched;
    END IF;
    FOR c IN SELECT * FROM couplet.couple_state WHERE shape <> '' LOOP
        old_rows := NULL;
        IF c.id = ANY (stream.watched_couples) OR c.stream_id = stream.id AND (c.layout -> 'rewrites')::boolean THEN
            -- A couple whose target has changed, or is closed to this role, cannot be told of anything.
            CONTINUE WHEN c.shape <> couplet.target_fingerprint(c.target, c.runtime -> 'written') OR has_table_privilege(c.target, 'SELECT') IS NOT TRUE;
            image := couplet.row_image(c);
            OPEN old_rows NO SCROLL FOR EXECUTE format(
                'SELECT %s AS handle, %s AS cells, target.xmax AS writer FROM %s target WHERE NOT target.xmax = 0 AND %s',
                image.handle, image.cells, c.target, '(' || coalesce(c.layout ->> 'target_where', 'true') || ')');
        END IF;
        watched := watched || ROW(c.id, couplet.writes_to(c.target), old_rows, oldest_running)::couplet.watched_target;
    END LOOP;
    RETURN watched;
END $$;

-- Ends an attempt. If it wrote indirectly where no cursor was open, it raises CP007 with those couples, and the next attempt opens one.
CREATE FUNCTION couplet.record_indirect_writes(watched couplet.watched_target[], couples couplet.couple_state[], options couplet.merge_options)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    target couplet.watched_target;
    c couplet.couple_state;
    unwatched integer[];
BEGIN
    FOREACH target IN ARRAY watched LOOP
        SELECT * INTO c FROM couplet.couple_state WHERE id = target.couple_id;
        IF couplet.writes_to(c.target) - target.writes > (
            SELECT coalesce(sum(written), 0) + coalesce(sum(deleted), 0) FROM pg_temp.couplet_counts JOIN unnest(couples) own ON own.id = couple_id WHERE own.target = c.target
        ) THEN
            IF target.old_rows IS NULL THEN
                unwatched := unwatched || c.id;
            ELSE
                PERFORM couplet.accept_own_writes(c, target, planned => c.id IN (SELECT id FROM unnest(couples)));
            END IF;
        END IF;
        IF target.old_rows IS NOT NULL THEN
            EXECUTE format('CLOSE %I', target.old_rows);
        END IF;
    END LOOP;
    IF unwatched IS NOT NULL THEN
        RAISE USING ERRCODE = 'CP007', MESSAGE = 'the run wrote to a target indirectly', DETAIL = unwatched;
    END IF;
END $$;

-- Stores in a couple's base what this transaction left in the cells that it changed, and has the rows that it deleted inserted again.
-- With planned, the couple has run in this merge, and the cells that its plan wrote count too, even if a trigger gave them their old values.
CREATE FUNCTION couplet.accept_own_writes(c couplet.couple_state, watched couplet.watched_target, planned boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog SET timezone = 'UTC' AS $$
DECLARE
    image constant record := couplet.row_image(c);
    old_rows refcursor := watched.old_rows;
    old record;
    identity constant text := couplet.identity_list(c);
    deleted constant text := format($sql$
        base.state <> 'new' AND ROW(%s)::text IN (SELECT handle FROM pg_temp.couplet_old_rows WHERE NOT replaced_elsewhere)
        AND NOT EXISTS (SELECT FROM %s target WHERE %s)$sql$, c.runtime ->> 'locator', c.target, c.runtime ->> 'locates');
    -- The rows that this transaction wrote, and the condition that it left a cell other than the base has it.
    ours text;
    differs text;
    assignments text;
    changed bigint;
BEGIN
    PERFORM couplet.lock_table(c.target, true), couplet.use_settings(c);
    PERFORM couplet.temp_table('couplet_old_rows', 'handle text, cells text[], replaced_elsewhere boolean');
    LOOP
        FETCH old_rows INTO old;
        EXIT WHEN NOT FOUND;
        INSERT INTO pg_temp.couplet_old_rows VALUES (old.handle, old.cells, couplet.status_since(old.writer, watched.oldest_running) IS NOT DISTINCT FROM 'committed');
    END LOOP;
    ANALYZE pg_temp.couplet_old_rows (handle);

    PERFORM couplet.revisit(c.id, 'base', deleted);
    EXECUTE format($sql$
        UPDATE couplet.base_%s base SET state = 'new', unset = $1, reason = 'a trigger or a cascade deleted the row' WHERE base.revisit AND %s$sql$, c.id, deleted)
    USING ARRAY(SELECT cell ->> 'column' FROM jsonb_array_elements(c.runtime -> 'cells') cell);

    planned := planned AND pg_relation_size(to_regclass('pg_temp.couplet_delta_' || c.id)) > 0 AND to_regclass('pg_temp.couplet_plan_' || c.id) IS NOT NULL;
    SELECT string_agg(format('(%s) AND %s::text IS DISTINCT FROM (%s)::text COLLATE "default"', is_ours, now, left_there), ' OR '),
           string_agg(format('%s = CASE WHEN %s THEN %s ELSE %s END', cell ->> 'stored', is_ours, now, left_there), ', ')
    INTO differs, assignments
    FROM jsonb_array_elements(c.runtime -> 'cells') WITH ORDINALITY cells (cell, number),
         format('target.%I', cell ->> 'column') now,
         format('CASE WHEN base.rewritten THEN base.%s ELSE base.%s END', cell ->> 'stored', cell ->> 'name') left_there,
         concat(format('old.handle IS NULL OR NOT old.replaced_elsewhere AND old.cells[%s] IS DISTINCT FROM %s::text COLLATE "default"', number, now),
                CASE WHEN planned THEN format($sql$ OR listed.action = 'update' AND listed.%s = 'write'$sql$, cell ->> 'verdict') END) is_ours;
    IF differs IS NULL THEN
        RETURN;
    END IF;
    ours := format('(SELECT *, xmin FROM %s WHERE couplet.is_own(xmin) OFFSET 0) target LEFT JOIN pg_temp.couplet_old_rows old ON old.handle = %s', c.target, image.handle)
        || CASE WHEN planned THEN format(' LEFT JOIN pg_temp.couplet_plan_%s listed ON %s', c.id, c.runtime ->> 'locates_listed') ELSE '' END;
    EXECUTE format($sql$
        INSERT INTO couplet.base_%1$s SELECT base.* FROM couplet.couple_%1$s_base() base WHERE EXISTS (SELECT FROM %2$s WHERE %3$s AND (%4$s))
        ORDER BY num_nulls(%5$s), %5$s ON CONFLICT DO NOTHING$sql$, c.id, ours, c.runtime ->> 'locates', differs, identity);
    EXECUTE format('UPDATE couplet.base_%s base SET rewritten = true, %s FROM %s WHERE %s AND (%s)', c.id, assignments, ours, c.runtime ->> 'locates', differs);
    GET DIAGNOSTICS changed = ROW_COUNT;
    -- Only functions that are generated with this setting keep what the target stored when they next plan the row.
    UPDATE couplet.couple_state SET layout = layout || '{"rewrites": true}', digest = '' WHERE id = c.id AND changed > 0 AND NOT layout ? 'rewrites';
END $$;
