-- The UPDATE and the INSERT of an undo, which write whole rows of any table from their text. Its deletes are ordinary departures.

-- Carries out the reversals that have not been tried. Those that fail keep a reason.
CREATE FUNCTION couplet.apply_reversals(couples couplet.couple_state[], options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    part couplet.reversal_part;
BEGIN
    PERFORM couplet.analyze_if_resized('pg_temp.couplet_reversals', 'couple_id, relation, key, handle, action, tried_in, reason');
    PERFORM couplet.restore_deleted_rows(couples, options);
    FOREACH part IN ARRAY couplet.untried_parts('update') LOOP
        PERFORM couplet.restore_cells(part, couples, options);
    END LOOP;
    PERFORM couplet.remove_inserted_rows(couples, options);
END $$;

-- The reversals of one kind that have not been tried, by table.
CREATE FUNCTION couplet.untried_parts(kind text) RETURNS couplet.reversal_part[]
LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(
        SELECT ROW(couple_id, relation, key, names,
                   format('listed.action = %L AND listed.couple_id = %s AND listed.relation = %s::regclass AND listed.key = %L AND listed.tried_in IS NULL',
                          kind, couple_id, relation::oid, key),
                   couplet.has_handle(relation, key),
                   coalesce((SELECT layout ->> 'target_where' FROM couplet.couple_state WHERE id = couple_id AND target = relation), 'true'))::couplet.reversal_part
        FROM (SELECT couple_id, relation, key, array_agg(DISTINCT name) FILTER (WHERE name IS NOT NULL) AS names
              FROM (SELECT DISTINCT couple_id, relation, key, jsonb_object_keys(coalesce(wanted, '{"": null}')) AS name
                    FROM pg_temp.couplet_reversals WHERE action = kind AND tried_in IS NULL) cells
              GROUP BY 1, 2, 3) parts);
END $$;

-- The condition that the row target has the handle of the row listed.
CREATE FUNCTION couplet.has_handle(rel regclass, names text[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT string_agg(format('target.%I = listed.handle[%s]::%s', name, number, format_type(atttypid, -1)), ' AND ')
    FROM unnest(names) WITH ORDINALITY handle (name, number) JOIN pg_attribute ON attrelid = rel AND attname = name
$$;

-- Those of a part's columns that can be written, each with its wanted value as an expression.
CREATE FUNCTION couplet.writable_cells(part couplet.reversal_part) RETURNS TABLE (name text, value text, is_identity boolean)
LANGUAGE sql STABLE AS $$
    SELECT attname, format('(listed.wanted ->> %L)::%s', attname, format_type(atttypid, -1)), attidentity = 'a' FROM pg_attribute
    WHERE attrelid = part.relation AND attname = ANY (part.names) AND attnum > 0 AND attgenerated = '' ORDER BY attnum
$$;

-- Finds the row of each reversal, and reads its cells. Soft-deleted rows may share a handle, so it prefers one that has the cells under like.
CREATE FUNCTION couplet.find_reversed_rows(part couplet.reversal_part, "like" text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        UPDATE pg_temp.couplet_reversals reversal SET (table_oid, row_ctid, present) = (found.tableoid, found.ctid, found.cells)
        FROM (SELECT DISTINCT ON (listed.ctid) listed.ctid AS id, target.tableoid, target.ctid, CASE WHEN target.ctid IS NOT NULL THEN "cells:" END AS cells
              FROM pg_temp.couplet_reversals listed LEFT JOIN %s target ON %s, jsonb_object(ARRAY[%s]::text[]) "cells:" WHERE %s
              ORDER BY listed.ctid, "cells:" @> listed.%I DESC, (%s) IS TRUE DESC, age(target.xmin)) found
        WHERE reversal.ctid = found.id$sql$, part.relation, part.matches,
        (SELECT string_agg(format('%L, target.%I::text COLLATE "default"', name, name), ', ') FROM couplet.writable_cells(part)), part.among, "like", part.is_live);
END $$;

-- Gives cells their old values, unless someone has changed them since.
CREATE FUNCTION couplet.restore_cells(part couplet.reversal_part, couples couplet.couple_state[], options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    busy constant tid[] := couplet.lock_rows(options, part.relation, 'pg_temp.couplet_reversals', part.among, part.matches,
        coalesce((SELECT runtime ->> 'lock_strength' FROM unnest(couples) WHERE id = part.couple_id), 'NO KEY UPDATE'));
BEGIN
    UPDATE pg_temp.couplet_reversals SET reason = couplet.locked_elsewhere(), tried_in = couplet.current_merge() WHERE ctid = ANY (busy);
    PERFORM couplet.find_reversed_rows(part, 'expected');
    PERFORM couplet.reverse_parts(part, cell ->> 'column', cell ->> 'merge') FROM unnest(couples) c, jsonb_array_elements(c.runtime -> 'cells') cell
    WHERE c.id = part.couple_id AND c.target = part.relation AND cell ? 'merge';
    EXECUTE format($sql$
        WITH edited AS (
            SELECT listed.ctid, couple_id, relation, listed.key, handle, name, present ->> name AS now, wanted ->> name AS earlier, CASE
                WHEN present IS NULL THEN couplet.deleted_locally() WHEN NOT present ? name THEN 'the table no longer has the column'
                WHEN present -> name <> wanted -> name THEN 'it has been edited locally' END AS reason
            FROM pg_temp.couplet_reversals listed, jsonb_object_keys(expected) name
            WHERE %s AND (present @> expected) IS NOT TRUE AND present -> name IS DISTINCT FROM expected -> name
        ), kept AS (INSERT INTO pg_temp.couplet_kept SELECT couple_id, relation, key, handle, name, now, earlier, reason FROM edited)
        UPDATE pg_temp.couplet_reversals listed SET expected = expected - names, wanted = wanted - names
        FROM (SELECT ctid AS id, array_agg(name) AS names FROM edited GROUP BY 1) edited WHERE listed.ctid = edited.id$sql$, part.among);
    DELETE FROM pg_temp.couplet_reversals WHERE action = 'update' AND expected = wanted;

    PERFORM couplet.note_updated_rows(c, part) FROM unnest(couples) c WHERE c.id = part.couple_id AND c.target = part.relation AND couplet.has_triggers(c.target);
    PERFORM couplet.write_reversals(ARRAY[part], format($sql$
        UPDATE %s target SET %s FROM pg_temp.couplet_reversals listed
        WHERE listed.ctid = ANY ($1) AND %s AND target.tableoid = listed.table_oid AND target.ctid = listed.row_ctid$sql$,
        part.relation, string_agg(format('%1$I = CASE WHEN listed.wanted ? %1$L THEN %2$s ELSE target.%1$I END', name, value), ', '), part.matches), couples, options)
    FROM couplet.writable_cells(part) WHERE NOT is_identity HAVING count(*) > 0;

    PERFORM couplet.find_reversed_rows(part, 'wanted');
    PERFORM couplet.record_reversals(part, 'update', 'NOT listed.present @> listed.expected', $sql$
        SELECT ARRAY[name, expected ->> name, present ->> name] FROM jsonb_object_keys(expected) name WHERE expected -> name <> present -> name$sql$, options);
    PERFORM couplet.finish_reversals(part, 'listed.present @> listed.expected');
END $$;

-- In a column that is merged by key or by element, an edit keeps only its own parts from being taken back.
CREATE FUNCTION couplet.reverse_parts(part couplet.reversal_part, name text, mode text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        WITH edited AS (
            SELECT listed.ctid AS id, listed.*, couplet.merge_parts($2, expected ->> $1, wanted ->> $1, present ->> $1) AS merged
            FROM pg_temp.couplet_reversals listed WHERE %s AND present -> $1 <> expected -> $1
        ), kept AS (
            INSERT INTO pg_temp.couplet_kept
            SELECT couple_id, relation, key, handle, path, stays.local, stays.upstream, 'it has been edited locally'
            FROM edited, couplet.differing_parts($2, $1, wanted ->> $1, merged) stays
            WHERE path IN (SELECT changed.path FROM couplet.differing_parts($2, $1, wanted ->> $1, expected ->> $1) changed))
        UPDATE pg_temp.couplet_reversals listed
        SET expected = listed.expected || jsonb_build_object($1, listed.present -> $1), wanted = listed.wanted || jsonb_build_object($1, merged)
        FROM edited WHERE listed.ctid = edited.id$sql$, part.among) USING name, mode;
END $$;

-- Divides a part's deleted rows by the table that each was in, which may be one that inherits from the part's.
CREATE FUNCTION couplet.parts_by_table(part couplet.reversal_part) RETURNS couplet.reversal_part[]
LANGUAGE plpgsql AS $$
DECLARE
    was_in constant text := format($sql$coalesce(to_regclass(listed.wanted ->> 'tableoid'), %s::regclass)$sql$, part.relation::oid);
    among constant text := part.among;
    parts couplet.reversal_part[] := '{}';
    rel regclass;
BEGIN
    FOR rel IN EXECUTE format('SELECT DISTINCT %s FROM pg_temp.couplet_reversals listed WHERE %s', was_in, among) LOOP
        part.relation := rel;
        part.among := format('%s AND %s = %s::regclass', among, was_in, rel::oid);
        parts := parts || part;
    END LOOP;
    RETURN parts;
END $$;

-- Inserts deleted rows again, in one statement since they may refer to each other.
CREATE FUNCTION couplet.restore_deleted_rows(couples couplet.couple_state[], options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    parts constant couplet.reversal_part[] := couplet.untried_parts('insert');
    part couplet.reversal_part;
    by_table couplet.reversal_part[];
    inserts text[];
BEGIN
    FOREACH part IN ARRAY parts LOOP
        EXECUTE format($sql$
            UPDATE pg_temp.couplet_reversals listed SET reason = 'another row has its handle', tried_in = couplet.current_merge()
            WHERE %s AND EXISTS (SELECT FROM %s target WHERE %s AND (%s))$sql$, part.among, part.relation, part.matches, part.is_live);
        by_table := by_table || couplet.parts_by_table(part);
    END LOOP;
    FOREACH part IN ARRAY coalesce(by_table, '{}') LOOP
        SELECT inserts || format('INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM pg_temp.couplet_reversals listed WHERE listed.ctid = ANY ($1) AND %s',
                                 part.relation, string_agg(quote_ident(name), ', '), string_agg(value, ', '), part.among)
        INTO inserts FROM couplet.writable_cells(part);
    END LOOP;
    IF inserts IS NULL THEN
        RETURN;
    ELSIF cardinality(by_table) > 1 AND NOT EXISTS (SELECT FROM pg_rewrite WHERE ev_class IN (SELECT relation FROM unnest(by_table)) AND ev_type = '3') THEN
        PERFORM couplet.write_reversals(parts, 'WITH ' || string_agg(format('inserted_%s AS (%s)', number, statement), ', ') || ' SELECT', couples, options)
        FROM unnest(inserts) WITH ORDINALITY written (statement, number);
    ELSE -- PostgreSQL allows no WITH where a table has a rule.
        PERFORM couplet.write_reversals(by_table[n:n], inserts[n], couples, options) FROM generate_subscripts(by_table, 1) n;
    END IF;

    FOREACH part IN ARRAY parts LOOP
        PERFORM couplet.find_reversed_rows(part, 'wanted');
        EXECUTE format($sql$
            WITH lost AS (
                INSERT INTO pg_temp.couplet_kept
                SELECT couple_id, relation, key, handle, name, NULL, wanted ->> name, 'the table no longer has the column'
                FROM pg_temp.couplet_reversals listed, unnest($1) name WHERE %1$s AND present IS NOT NULL AND wanted ->> name IS NOT NULL)
            UPDATE pg_temp.couplet_reversals listed SET wanted = wanted - $2 WHERE %1$s AND present IS NOT NULL AND $2 <> '{}'$sql$, part.among)
        USING ARRAY(SELECT unnest(part.names) EXCEPT SELECT attname FROM pg_attribute WHERE attrelid = ANY (couplet.table_and_descendants(part.relation))),
              ARRAY(SELECT unnest(part.names) EXCEPT SELECT name FROM couplet.writable_cells(part));
        PERFORM couplet.record_reversals(part, 'insert', 'true', format(
            'SELECT ARRAY[name, NULL, present ->> name] FROM unnest(%L::text[]) name WHERE present ? name', couplet.column_names(part.relation)), options);
        PERFORM couplet.finish_reversals(part, 'listed.present IS NULL');
    END LOOP;
END $$;

-- Runs a statement for the reversals of some parts, whose ctids are its $1. Those that the table refuses get the reason.
CREATE FUNCTION couplet.write_reversals(parts couplet.reversal_part[], statement text, couples couplet.couple_state[], options couplet.merge_options)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    rows tid[];
    context text;
    errors jsonb[];
BEGIN
    EXECUTE format('SELECT array_agg(ctid) FROM pg_temp.couplet_reversals listed WHERE %s', (SELECT string_agg(among, ' OR ') FROM unnest(parts))) INTO rows;
    BEGIN
        PERFORM couplet.write_rows(statement, rows) WHERE rows IS NOT NULL;
    EXCEPTION WHEN OTHERS OR assert_failure THEN
        GET STACKED DIAGNOSTICS context = PG_EXCEPTION_CONTEXT;
        IF NOT couplet.is_refusal(SQLSTATE, context) THEN
            RAISE;
        END IF;
        options.most_refusals := cardinality(rows);
        SELECT first_errors INTO errors
        FROM couplet.write_in_parts(format('SELECT 0 FROM couplet.write_rows(%L, $2)', statement), options, rows, couples, SQLSTATE, SQLERRM, context);
        UPDATE pg_temp.couplet_reversals listed SET reason = concat_ws(': ', error ->> 'message', CASE WHEN error ->> 'state' <> '23514' THEN nullif(error ->> 'detail', '') END)
        FROM unnest(errors) error WHERE listed.ctid = (error ->> 'row')::tid;
    END;
END $$;

CREATE FUNCTION couplet.write_rows(statement text, rows tid[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE statement USING rows;
END $$;

-- Journals, counts and lists the rows of a part that were written. The query cells gives each as {column, before, after}.
CREATE FUNCTION couplet.record_reversals(part couplet.reversal_part, action text, written text, cells text, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = part.couple_id);
    own constant boolean := part.relation = c.target AND to_jsonb(part.key) = c.definition -> 'handle';
    changes constant text := format('SELECT handle, ARRAY(%s) AS cells FROM pg_temp.couplet_reversals listed WHERE %s AND present IS NOT NULL AND %s', cells, part.among, written);
BEGIN
    EXECUTE format($sql$
        WITH change AS MATERIALIZED (%s), journaled AS (%s), listed AS (
            INSERT INTO pg_temp.couplet_listed (couple_id, action, handle, relation, cells) SELECT $1, $2, handle, $3, cells FROM change ORDER BY handle LIMIT $4)
        INSERT INTO pg_temp.couplet_counts (couple_id, %I) SELECT $1, count(*) FROM change WHERE $3 IS NULL$sql$, changes,
        couplet.journal_statement(CASE WHEN own THEN couplet.start_journal_step(c.id) ELSE couplet.start_journal_step(c.id, part.relation, part.key) END, action, 'TABLE change'),
        CASE action WHEN 'insert' THEN 'inserted' ELSE 'updated' END)
    USING c.id, action, CASE WHEN NOT own THEN part.relation::text END, couplet.rows_to_list(options);
END $$;

-- Takes a part's reversals off the plan, except those that were not written and those in which a trigger stored other values.
-- What a trigger did to an insert, an update may yet put right.
CREATE FUNCTION couplet.finish_reversals(part couplet.reversal_part, unwritten text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('DELETE FROM pg_temp.couplet_reversals listed WHERE %s AND present @> wanted', part.among);
    EXECUTE format($sql$
        UPDATE pg_temp.couplet_reversals listed SET tried_in = couplet.current_merge(), reason = coalesce(reason, 'a trigger or a rule skipped the write')
        WHERE %s AND (%s OR present IS NULL)$sql$, part.among, unwritten);
    EXECUTE format($sql$
        UPDATE pg_temp.couplet_reversals listed
        SET (expected, wanted) = (SELECT jsonb_object_agg(name, present -> name), jsonb_object_agg(name, wanted -> name)
                                  FROM jsonb_object_keys(wanted) name WHERE present -> name <> wanted -> name),
            action = 'update', retry = false, reason = 'a trigger stores another value', tried_in = CASE WHEN action = 'update' THEN couplet.current_merge() END
        WHERE %s$sql$, part.among);
END $$;
