-- The DELETE on targets. It is not generated, because rows that refer to each other must go in one statement, whichever couples they belong to.

-- Deletes the departures that nothing holds, which must be locked, and records each whole row.
CREATE FUNCTION couplet.apply_deletes(couples couplet.couple_state[], options couplet.merge_options, last boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    c couplet.couple_state;
    forced boolean;
    step bigint;
    writers integer[];
    row_keys text;
    statement text;
    deletes text[];
    results text[];
BEGIN
    -- A statement of its own checks its foreign keys at once, so those come last, children first.
    FOR c IN SELECT (couples[n]).* FROM generate_subscripts(couples, 1) n ORDER BY couplet.has_delete_rule((couples[n]).target), n DESC LOOP
        CONTINUE WHEN NOT EXISTS (SELECT FROM pg_temp.couplet_departures WHERE couple_id = c.id AND state = 'held' AND reason IS NULL);
        SELECT array_agg(x.id), string_agg(couplet.row_key(x), ', ') INTO writers, row_keys
        FROM unnest(couplet.couples_of(c.target)) x WHERE couplet.has_written_cells(x.id);
        statement := format($sql$
            DELETE FROM %2$s target USING pg_temp.couplet_departures departure
            WHERE departure.couple_id = %1$s AND departure.state = 'held' AND departure.reason IS NULL
              AND target.tableoid = departure.table_oid AND target.ctid = departure.row_ctid
            RETURNING departure.ctid AS departure, departure.couple_id, departure.entry, departure.handle, %3$s AS cells, ARRAY[%4$s]::uuid[] AS row_keys
            $sql$, c.id, c.target, couplet.row_cells(c.target), row_keys);
        IF couplet.has_delete_rule(c.target) THEN
            statement := format('SELECT * FROM couplet.delete_separately(%L)', statement);
        END IF;
        deletes := deletes || format($sql$
            deleted_%1$s AS MATERIALIZED (%2$s), forgotten_%1$s AS (
                DELETE FROM couplet.base_%1$s WHERE ctid = ANY (ARRAY(SELECT entry FROM deleted_%1$s WHERE entry IS NOT NULL))
            )$sql$, c.id, statement);
        IF writers IS NOT NULL THEN
            deletes := deletes || format($sql$
                forgotten_cells_%1$s AS (
                    DELETE FROM couplet.written_cells WHERE couple_id = ANY (%2$L) AND row_key = ANY (ARRAY(SELECT unnest(row_keys) FROM deleted_%1$s))
                )$sql$, c.id, writers);
        END IF;
        step := couplet.start_journal_step(c, options);
        IF step IS NOT NULL THEN
            deletes := deletes || format('journaled_%s AS (%s)', c.id, couplet.journal_statement(step, 'delete', 'TABLE deleted_' || c.id));
        END IF;
        results := results || ('TABLE deleted_' || c.id);
        forced := c.definition ->> 'missing' = 'force' AND last;
        IF forced OR (c.runtime -> 'has_peers')::boolean THEN
            PERFORM couplet.announce_deletes(c.target, array_agg(table_oid), array_agg(row_ctid), NULL, c.id, forced)
            FROM pg_temp.couplet_departures WHERE couple_id = c.id AND state = 'held' AND reason IS NULL;
        END IF;
    END LOOP;
    IF deletes IS NULL THEN
        RETURN;
    END IF;
    EXECUTE format($sql$
        WITH %s, deleted AS NOT MATERIALIZED (%s), listed AS (
            INSERT INTO pg_temp.couplet_listed (couple_id, action, handle) SELECT couple_id, 'delete', handle FROM deleted ORDER BY handle LIMIT $1
        ), counted AS (
            INSERT INTO pg_temp.couplet_counts (couple_id, deleted) SELECT couple_id, count(*) FROM deleted GROUP BY couple_id
        )
        DELETE FROM pg_temp.couplet_departures WHERE ctid = ANY (ARRAY(SELECT departure FROM deleted))$sql$,
        array_to_string(deletes, ','), array_to_string(results, ' UNION ALL ')) USING couplet.rows_to_list(options);
    DELETE FROM pg_temp.couplet_departures WHERE couple_id IS NULL;
    UPDATE pg_temp.couplet_departures SET reason = 'a trigger kept it from being deleted'
    WHERE couple_id = ANY (ARRAY(SELECT id FROM unnest(couples))) AND state = 'held' AND reason IS NULL;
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
-- With cascading, it follows the foreign keys that will act.
CREATE FUNCTION couplet.announce_deletes(rel regclass, table_oids oid[], row_ctids tid[], cells text[], deleter integer, cascading boolean)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    other couplet.couple_state;
    reference record;
    child_oids oid[];
    child_ctids tid[];
BEGIN
    FOR other IN SELECT * FROM couplet.couple_state WHERE target = rel AND id IS DISTINCT FROM deleter LOOP
        PERFORM couplet.lock_table(rel, true);
        PERFORM couplet.reset_entries(other, table_oids, row_ctids, cells);
    END LOOP;
    FOR reference IN SELECT * FROM couplet.references_to(rel) WHERE cascading AND cells IS NULL AND on_delete IN ('c', 'n', 'd') LOOP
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
        PERFORM couplet.announce_deletes(reference.child, child_oids, child_ctids, CASE WHEN reference.on_delete <> 'c' THEN reference.columns END, NULL, true);
    END LOOP;
END $$;
