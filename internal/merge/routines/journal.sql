-- The journal, a preview, a run's sample and the rows that a guard shows are all selected from the plan.

-- A query for one kind of change in a couple's plan: action, handle, reason, cells, and the columns of the identity.
CREATE FUNCTION couplet.changes_query(c couplet.couple_state, options couplet.merge_options, action text, stored boolean) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('SELECT %L::text AS action, handle, reason, %s AS cells, %s FROM couplet.couple_%s_changes(%L, %L, %L) WHERE %s',
        action, CASE WHEN action IN ('exclusion', 'wait') THEN 'NULL::text[]' ELSE 'cells' END, couplet.identity_list(c), c.id,
        CASE action WHEN 'override' THEN 'blocked' ELSE 'write' END, stored, options.first_load IS TRUE,
        CASE action
            WHEN 'override' THEN $sql$blocked AND action <> 'wait'$sql$
            WHEN 'exclusion' THEN $sql$action = 'exclude' AND changed$sql$
            ELSE format('action = %L', action) END)
$$;

-- Records the changes of a plan that has been applied, and lists as many as the options ask for.
CREATE FUNCTION couplet.journal_plan(c couplet.couple_state, options couplet.merge_options, counts couplet.plan_counts) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    actions constant text[] := array_remove(ARRAY[
        CASE WHEN counts.inserted > 0 THEN 'insert' END, CASE WHEN counts.updated > 0 THEN 'update' END,
        CASE WHEN counts.overridden > 0 THEN 'override' END, CASE WHEN counts.excluded > 0 THEN 'exclusion' END], NULL);
    step constant bigint := CASE WHEN actions <> '{}' THEN couplet.start_journal_step(c.id) END;
    action text;
    changes text;
BEGIN
    FOREACH action IN ARRAY CASE WHEN step IS NULL THEN '{}' ELSE actions END LOOP
        changes := couplet.changes_query(c, options, action, stored => true);
        IF action = 'insert' AND couplet.exceeds('journal_inserts_by_handle', counts.inserted, 10000) THEN
            changes := format('SELECT handle, NULL::text[] AS cells FROM (%s) change', changes); -- Their values would be a third copy of the feed.
        END IF;
        EXECUTE couplet.journal_statement(step, action, changes);
    END LOOP;
    PERFORM couplet.list_changes(c, options, CASE WHEN counts.waiting > 0 THEN actions || '{wait}' ELSE actions END, couplet.rows_to_list(options));
END $$;

-- The statement that records what a query gives as handle and cells. Changes with equally many cells go in one row,
-- up to about 256 kB, which takes a third of the time and the space that a row for each would.
CREATE FUNCTION couplet.journal_statement(step bigint, action text, changes text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format($sql$
        INSERT INTO couplet.journal (step, action, handles, cells)
        SELECT %s, %L, array_agg(handle), array_agg(cells) FILTER (WHERE cells IS NOT NULL)
        FROM (SELECT handle, cells, sum(pg_column_size(handle) + coalesce(pg_column_size(cells), 0)) OVER (ROWS UNBOUNDED PRECEDING) >> 18 AS part
              FROM (SELECT handle, cells FROM (%s) change OFFSET 0) change) numbered
        GROUP BY part, cardinality(cells)$sql$, step, action, changes)
$$;

-- Adds changes of a couple's plan to pg_temp.couplet_listed, up to a number of each kind. NULL is all. With a column, only those that change it.
CREATE FUNCTION couplet.list_changes(c couplet.couple_state, options couplet.merge_options, actions text[], most bigint, column_name text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF actions <> '{}' AND most IS DISTINCT FROM 0 THEN
        EXECUTE format($sql$
            INSERT INTO pg_temp.couplet_listed (couple_id, action, handle, reason, cells)
            SELECT $1, action, handle, reason, cells FROM (%s) change ORDER BY %s, action = 'override'$sql$,
            (SELECT string_agg(format('(%s%s LIMIT $2)', couplet.changes_query(c, options, action, stored => false),
                                      ' AND ' || quote_literal(column_name) || ' = ANY (cells[:][1:1])'), ' UNION ALL ') FROM unnest(actions) action),
            couplet.identity_list(c)) USING c.id, most;
    END IF;
END $$;

CREATE FUNCTION couplet.rows_to_list(options couplet.merge_options) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$ SELECT CASE WHEN NOT options.preview THEN options.sample_size END $$;

-- An expression for the cells of the row target, as the journal has them for a deleted row: those named, or all.
CREATE FUNCTION couplet.row_cells(rel regclass, names text[] DEFAULT NULL) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT format('ARRAY[%s]::text[]', string_agg(format('[%L, target.%I::text, NULL]', attname, attname), ', ' ORDER BY attnum))
        FROM pg_attribute WHERE attrelid = rel AND attnum > 0 AND NOT attisdropped AND (names IS NULL OR attname = ANY (names)));
END $$;

-- The same for a whole row. One of a table that inherits from rel has that table's columns, and its name as the cell tableoid.
CREATE FUNCTION couplet.whole_row_cells(rel regclass) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT coalesce('CASE target.tableoid ' || string_agg(format(
        'WHEN %s THEN (SELECT %s || ARRAY[%L, %L, NULL] FROM (SELECT * FROM ONLY %s heir WHERE heir.ctid = target.ctid) target)',
        oid, couplet.row_cells(oid), 'tableoid', format('%s.%I', relnamespace::regnamespace, relname), oid::regclass), ' ')
        || format(' ELSE %s END', couplet.row_cells(rel)), couplet.row_cells(rel))
    FROM pg_class WHERE oid = ANY (couplet.table_and_descendants(rel)) AND oid <> rel AND NOT relispartition
$$;

-- Returns the number for the changes that a couple is about to record, or NULL if they are not to be kept.
-- Those that a foreign key makes for it name their table, and the columns of its key. The key of the others is the couple's handle.
CREATE FUNCTION couplet.start_journal_step(couple integer, rel regclass DEFAULT NULL, names text[] DEFAULT NULL) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    step bigint;
BEGIN
    INSERT INTO couplet.journal_steps (stream_id, couple_id, merge_id, relation, key)
    SELECT stream_id, couple, id, rel,
           CASE WHEN rel IS NULL THEN (SELECT couplet.handle_columns(c) FROM couplet.couple_state c WHERE c.id = couple) ELSE names END
    FROM couplet.journal_merges WHERE id = couplet.current_merge()
    RETURNING id INTO step;
    RETURN step;
END $$;

-- Records the rows of a table that a foreign key is about to delete or, if cells are named, to set to NULL there.
CREATE FUNCTION couplet.journal_cascade(couple integer, rel regclass, table_oids oid[], row_ctids tid[], cells text[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    key constant text[] := couplet.primary_key(rel);
    step constant bigint := couplet.start_journal_step(couple, rel, key);
BEGIN
    IF step IS NOT NULL THEN
        EXECUTE couplet.journal_statement(step, CASE WHEN cells IS NULL THEN 'delete' ELSE 'update' END, format($sql$
            SELECT ARRAY[%s] AS handle, %s AS cells FROM unnest($1, $2) affected (table_oid, row_ctid)
            JOIN %s target ON target.tableoid = affected.table_oid AND target.ctid = affected.row_ctid$sql$,
            (SELECT string_agg(format('target.%I::text COLLATE "default"', name), ', ') FROM unnest(coalesce(key, '{ctid}')) name),
            CASE WHEN cells IS NULL THEN couplet.whole_row_cells(rel) ELSE couplet.row_cells(rel, cells) END, rel))
        USING table_oids, row_ctids;
    END IF;
END $$;

-- Gives what this transaction has journaled to the run that has just been recorded, and drops what has expired.
CREATE FUNCTION couplet.close_journal(run couplet.runs) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    stream constant couplet.stream_state := (SELECT s FROM couplet.stream_state s WHERE name = run.stream);
    cutoff constant timestamptz := run.finished_at - make_interval(secs => stream.journal_seconds);
BEGIN
    IF run.status = 'done' THEN -- Only then does the transaction hold the stream's lock.
        PERFORM set_config('couplet.journal_merge', '', true);
        PERFORM couplet.date_conflicts(stream.id, run);
        UPDATE couplet.journal_merges SET run_id = run.id, command = run.command, at = run.finished_at,
            run_by = run.run_by, requested_by = run.requested_by, note = run.note, source = run.refresh ->> 'source'
        WHERE stream_id = stream.id AND at IS NULL;
        UPDATE couplet.journal_steps SET run_id = run.id, at = run.finished_at WHERE stream_id = stream.id AND at IS NULL;
        PERFORM couplet.delete_journal(stream.id, cutoff)
        WHERE EXISTS (SELECT FROM couplet.journal_merges WHERE stream_id = stream.id AND at < cutoff)
           OR EXISTS (SELECT FROM couplet.journal_steps WHERE stream_id = stream.id AND at < cutoff); -- Those of format 3 have no merge.
    END IF;
END $$;

-- Deletes what a stream's journal has from before some time.
CREATE FUNCTION couplet.delete_journal(stream integer, cutoff timestamptz) RETURNS void
LANGUAGE sql AS $$
    SELECT couplet.delete_journal_steps(ARRAY(SELECT id FROM couplet.journal_steps WHERE stream_id = stream AND at < cutoff));
    WITH expired AS (DELETE FROM couplet.journal_merges WHERE stream_id = stream AND at < cutoff RETURNING id)
    DELETE FROM couplet.journal_rows WHERE merge_id = ANY (ARRAY(TABLE expired));
    DELETE FROM couplet.undone_deliveries WHERE stream_id = stream AND undone_at < cutoff;
$$;

CREATE FUNCTION couplet.delete_journal_steps(steps bigint[]) RETURNS void
LANGUAGE sql AS $$
    DELETE FROM couplet.journal WHERE step = ANY (steps);
    DELETE FROM couplet.journal_steps WHERE id = ANY (steps);
$$;
