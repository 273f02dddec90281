-- The DELETE on targets. It is not generated, because rows that refer to each other must go in one statement, whichever couples they belong to.

-- Deletes the departures that nothing holds, which must be locked. If a target refuses some, it holds those, deletes none and returns false.
CREATE FUNCTION couplet.try_deletes(couples couplet.couple_state[], options couplet.merge_options, last boolean) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    context text;
    rows tid[];
    errors jsonb[];
BEGIN
    BEGIN
        PERFORM couplet.apply_deletes(couples, options, last, NULL);
    EXCEPTION WHEN OTHERS OR assert_failure THEN
        GET STACKED DIAGNOSTICS context = PG_EXCEPTION_CONTEXT;
        IF NOT couplet.is_refusal(SQLSTATE, context) THEN
            RAISE;
        END IF;
        rows := ARRAY(
            SELECT departure.ctid FROM pg_temp.couplet_departures departure JOIN generate_subscripts(couples, 1) n ON (couples[n]).id = couple_id
            WHERE state = 'held' AND reason IS NULL ORDER BY n DESC, departure.ctid); -- Children come first.
        options.most_refusals := cardinality(rows);
        errors := (couplet.write_in_parts(format('SELECT 0 FROM couplet.apply_deletes($3, $1, %L, $2)', last), options, rows, couples, SQLSTATE, SQLERRM, context)).errors;
        IF errors <> '{}' THEN
            RAISE USING ERRCODE = 'CP006', MESSAGE = 'a target refuses to delete some rows';
        END IF;
    END;
    RETURN true;
EXCEPTION WHEN SQLSTATE 'CP006' THEN
    UPDATE pg_temp.couplet_departures departure SET reason = format('%s refuses to delete it: %s', c.target, error ->> 'message')
    FROM unnest(errors) error, unnest(couples) c WHERE departure.ctid = (error ->> 'row')::tid AND c.id = departure.couple_id;
    RETURN false;
END $$;

-- Deletes those departures, or only a part of them, and records each whole row.
CREATE FUNCTION couplet.apply_deletes(couples couplet.couple_state[], options couplet.merge_options, last boolean, part tid[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    chosen constant text := $sql$departure.state = 'held' AND departure.reason IS NULL$sql$
        || CASE WHEN part IS NULL THEN '' ELSE format(' AND departure.ctid = ANY (%L::tid[])', part) END;
    c couplet.couple_state;
    forced boolean;
    statement text;
    deleting couplet.couple_state[];
    statements text[];
BEGIN
    -- A statement of its own checks its foreign keys at once, so those come last, children first.
    FOR c IN SELECT (couples[n]).* FROM generate_subscripts(couples, 1) n ORDER BY couplet.has_delete_rule((couples[n]).target), n DESC LOOP
        CONTINUE WHEN NOT couplet.any_departure(c, chosen);
        statement := format($sql$
            DELETE FROM %2$s target USING pg_temp.couplet_departures departure
            WHERE departure.couple_id = %1$s AND %5$s AND target.tableoid = departure.table_oid AND target.ctid = departure.row_ctid
            RETURNING departure.ctid AS departure, departure.couple_id, departure.entry, departure.handle, %3$s AS cells, ARRAY[%4$s]::uuid[] AS row_keys
            $sql$, c.id, c.target, couplet.whole_row_cells(c.target),
            (SELECT string_agg(couplet.row_key(x), ', ') FROM unnest(couplet.couples_of(c.target)) x WHERE couplet.has_written_cells(x.id)), chosen);
        deleting := deleting || c;
        statements := statements || CASE WHEN couplet.has_delete_rule(c.target) THEN format('SELECT * FROM couplet.delete_separately(%L)', statement) ELSE statement END;
        forced := c.definition ->> 'missing' = 'force' AND last;
        IF forced OR (c.runtime -> 'has_peers')::boolean THEN
            EXECUTE format($sql$
                SELECT couplet.announce_deletes($1, array_agg(table_oid), array_agg(row_ctid), NULL, $2, CASE WHEN $3 THEN $2 END)
                FROM pg_temp.couplet_departures departure WHERE couple_id = $2 AND %s$sql$, chosen) USING c.target, c.id, forced;
        END IF;
    END LOOP;
    IF deleting IS NULL THEN
        RETURN;
    END IF;
    PERFORM couplet.record_deletes(deleting, statements, options);
    DELETE FROM pg_temp.couplet_departures WHERE couple_id IS NULL;
    FOREACH c IN ARRAY deleting LOOP
        CONTINUE WHEN NOT couplet.any_departure(c, chosen);
        PERFORM couplet.record_deletes(ARRAY[c], ARRAY[couplet.removed_by_triggers(c, chosen)], options);
        EXECUTE format('UPDATE pg_temp.couplet_departures departure SET reason = $2 WHERE couple_id = $1 AND %s', chosen)
        USING c.id, 'a trigger kept it from being deleted';
    END LOOP;
END $$;

CREATE FUNCTION couplet.any_departure(c couplet.couple_state, condition text, OUT any_found boolean)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT EXISTS (SELECT FROM pg_temp.couplet_departures departure WHERE couple_id = $1 AND %s)', condition) INTO any_found USING c.id;
END $$;

-- A query for the departures that the DELETE skipped, and that the target no longer has all the same, as when a trigger made it a soft delete.
CREATE FUNCTION couplet.removed_by_triggers(c couplet.couple_state, condition text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format($sql$
        SELECT departure.ctid AS departure, couple_id, entry, handle, NULL::text[] AS cells, '{}'::uuid[] AS row_keys
        FROM pg_temp.couplet_departures departure
        WHERE couple_id = %s AND %s AND NOT EXISTS (SELECT FROM %s target WHERE %s AND (%s))$sql$, c.id, condition, c.target,
        string_agg(format('target.%I = departure.handle[%s]::%s', name, number, format_type(atttypid, atttypmod)), ' AND '),
        coalesce(c.layout ->> 'target_where', 'true'))
    FROM jsonb_array_elements_text(c.definition -> 'handle') WITH ORDINALITY handle (name, number)
    JOIN pg_attribute ON attrelid = c.target AND attname = name
$$;

-- Runs one statement for each couple, all as one. The rows that they return are journaled, counted and forgotten.
CREATE FUNCTION couplet.record_deletes(couples couplet.couple_state[], statements text[], options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    c couplet.couple_state;
    step bigint;
    writers integer[];
    deletes text[];
    results text[];
BEGIN
    FOR n IN 1..cardinality(couples) LOOP
        c := couples[n];
        deletes := deletes || format($sql$
            deleted_%1$s AS MATERIALIZED (%2$s), forgotten_%1$s AS (
                DELETE FROM couplet.base_%1$s WHERE ctid = ANY (ARRAY(SELECT entry FROM deleted_%1$s WHERE entry IS NOT NULL))
            )$sql$, c.id, statements[n]);
        SELECT array_agg(x.id) INTO writers FROM unnest(couplet.couples_of(c.target)) x WHERE couplet.has_written_cells(x.id);
        IF writers IS NOT NULL THEN
            deletes := deletes || format($sql$
                forgotten_cells_%1$s AS (
                    DELETE FROM couplet.written_cells WHERE couple_id = ANY (%2$L) AND row_key = ANY (ARRAY(SELECT unnest(row_keys) FROM deleted_%1$s))
                )$sql$, c.id, writers);
        END IF;
        IF couplet.has_conflicts(c.id) THEN
            deletes := deletes || format($sql$
                forgotten_conflicts_%1$s AS (
                    DELETE FROM couplet.conflicting_cells WHERE couple_id = %1$s AND handle IN (SELECT handle FROM deleted_%1$s)
                )$sql$, c.id);
        END IF;
        step := couplet.start_journal_step(c.id);
        IF step IS NOT NULL THEN
            deletes := deletes || format('journaled_%s AS (%s)', c.id, couplet.journal_statement(step, 'delete', 'TABLE deleted_' || c.id));
        END IF;
        results := results || ('TABLE deleted_' || c.id);
    END LOOP;
    EXECUTE format($sql$
        WITH %s, deleted AS NOT MATERIALIZED (%s), listed AS (
            INSERT INTO pg_temp.couplet_listed (couple_id, action, handle) SELECT couple_id, 'delete', handle FROM deleted ORDER BY handle LIMIT $1
        ), counted AS (
            INSERT INTO pg_temp.couplet_counts (couple_id, deleted) SELECT couple_id, count(*) FROM deleted GROUP BY couple_id
        )
        DELETE FROM pg_temp.couplet_departures WHERE ctid = ANY (ARRAY(SELECT departure FROM deleted))$sql$,
        array_to_string(deletes, ','), array_to_string(results, ' UNION ALL ')) USING couplet.rows_to_list(options);
END $$;

CREATE FUNCTION couplet.has_delete_rule(rel regclass) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM pg_rewrite WHERE ev_class = rel AND ev_type = '4');
END $$;

-- Runs a DELETE as a statement of its own, since PostgreSQL allows none in a WITH if the table has a rule for it.
CREATE FUNCTION couplet.delete_separately(statement text)
RETURNS TABLE (departure tid, couple_id integer, entry tid, handle text[], cells text[], row_keys uuid[])
LANGUAGE plpgsql AS $$
BEGIN
    FOR departure, couple_id, entry, handle, cells, row_keys IN EXECUTE statement LOOP
        RETURN NEXT;
    END LOOP;
END $$;

-- Tells the other couples on a table that rows are about to be deleted or, if cells are named, to have those set to NULL.
-- With forced_by, it follows the foreign keys that will act, and journals what they do for that couple.
CREATE FUNCTION couplet.announce_deletes(rel regclass, table_oids oid[], row_ctids tid[], cells text[], deleter integer, forced_by integer)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    other couplet.couple_state;
    reference record;
    child_oids oid[];
    child_ctids tid[];
    cleared text[];
BEGIN
    FOR other IN SELECT * FROM couplet.couple_state WHERE target = rel AND id IS DISTINCT FROM deleter LOOP
        PERFORM couplet.lock_table(rel, true);
        PERFORM couplet.reset_entries(other, table_oids, row_ctids, cells);
    END LOOP;
    FOR reference IN SELECT * FROM couplet.references_to(rel) WHERE forced_by IS NOT NULL AND cells IS NULL AND on_delete IN ('c', 'n', 'd') LOOP
        EXECUTE format($sql$
            SELECT array_agg(child.tableoid), array_agg(child.ctid)
            FROM unnest($1, $2) deleted (table_oid, row_ctid)
            JOIN %s parent ON parent.tableoid = deleted.table_oid AND parent.ctid = deleted.row_ctid
            JOIN %s child ON %s
            WHERE (child.tableoid, child.ctid) NOT IN (SELECT table_oid, row_ctid FROM pg_temp.couplet_departures WHERE state = 'held' AND reason IS NULL)
            $sql$, reference.parent, reference.child, reference.condition)
        INTO child_oids, child_ctids USING table_oids, row_ctids;
        CONTINUE WHEN child_oids IS NULL;
        IF reference.on_delete = 'c' THEN -- Listing them, under no couple, ends the walk where references form a cycle.
            INSERT INTO pg_temp.couplet_departures (state, table_oid, row_ctid) SELECT 'held', * FROM unnest(child_oids, child_ctids);
        END IF;
        cleared := CASE WHEN reference.on_delete <> 'c' THEN reference.columns END;
        PERFORM couplet.announce_deletes(reference.child, child_oids, child_ctids, cleared, NULL, forced_by);
        PERFORM couplet.journal_cascade(forced_by, reference.child, child_oids, child_ctids, cleared); -- An undo then restores parents first.
    END LOOP;
END $$;
