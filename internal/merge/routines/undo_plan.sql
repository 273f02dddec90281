-- The plan of an undo is pg_temp.couplet_reversals. A reversal that fails stays there, and takes in the earlier changes of its row.

CREATE FUNCTION couplet.create_undo_tables() RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    row_key constant text := 'couple_id integer, relation regclass, key text[], handle text[]';
    -- The action is the undo's own. Cells are objects of text: expected is what the run left, wanted what it found, and present what is there.
    reversal constant text := row_key || ', action text, expected jsonb, wanted jsonb, present jsonb, table_oid oid, row_ctid tid, '
        'reason text, retry boolean DEFAULT true, tried_in bigint'; -- It is the undo's merge, or -1 for one that cannot be tried.
BEGIN
    PERFORM couplet.temp_table('couplet_reversals', reversal), couplet.temp_table('couplet_next_reversals', reversal);
    -- The cells in which a local edit stays, so that no earlier change is taken back there. One with no name is an inserted row
    -- that stays or, if it has no reason either, that had been deleted locally.
    PERFORM couplet.temp_table('couplet_kept', row_key || ', name text, present text, wanted text, reason text');
    PERFORM couplet.temp_table('couplet_updated_rows', row_key || ', unsynced jsonb');
    PERFORM couplet.temp_table('couplet_shared_rows', row_key);
    PERFORM couplet.temp_table('couplet_left_entries', 'couple_id integer, image text, number bigint GENERATED ALWAYS AS IDENTITY');
END $$;

-- Adds the opposite of each change of a step to the plan. An update of a row that another couple inserted in the same merge
-- would look like a local edit when that row is to be deleted. So it is planned afterwards, with left_rows, and only if the row stays.
CREATE FUNCTION couplet.plan_reversal(step couplet.journal_steps, left_rows boolean) RETURNS void
LANGUAGE plpgsql SET enable_nestloop = off AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = step.couple_id);
    rel constant regclass := coalesce(step.relation, c.target);
    key_names constant text[] := CASE WHEN step.relation IS NULL THEN couplet.handle_columns(c) ELSE step.key END;
    inserting constant bigint[] := ARRAY(
        SELECT earlier.id FROM couplet.journal_steps earlier JOIN couplet.couple_state peer ON peer.id = earlier.couple_id
        WHERE merge_id = step.merge_id AND earlier.id < step.id AND peer.id <> c.id AND peer.target = rel AND relation IS NULL AND key = key_names);
BEGIN
    IF left_rows AND inserting = '{}' THEN
        RETURN;
    END IF;
    TRUNCATE pg_temp.couplet_next_reversals;
    INSERT INTO pg_temp.couplet_next_reversals (couple_id, relation, key, handle, action, expected, wanted)
    SELECT c.id, rel, key_names, cell.handle, CASE changes.action WHEN 'insert' THEN 'delete' WHEN 'delete' THEN 'insert' ELSE 'update' END,
           jsonb_object_agg("column", after) FILTER (WHERE changes.action = 'update' AND "column" IS NOT NULL),
           jsonb_object_agg("column", before) FILTER (WHERE "column" IS NOT NULL)
    FROM couplet.journal changes, couplet.unpack_changes(handles, CASE WHEN changes.action <> 'insert' THEN cells END) cell
    WHERE changes.step = step.id AND changes.action IN ('insert', 'update', 'delete')
      AND left_rows = (changes.action = 'update' AND cell.handle IN (
          SELECT inserted.handle FROM couplet.journal j, couplet.unpack_changes(j.handles, NULL) inserted WHERE j.step = ANY (inserting) AND j.action = 'insert'))
      AND (NOT left_rows OR cell.handle IN (SELECT handle FROM pg_temp.couplet_reversals WHERE action = 'delete' AND relation = rel AND reason IS NOT NULL))
    GROUP BY cell.handle, changes.action;

    INSERT INTO pg_temp.couplet_kept (couple_id, relation, key, handle, reason)
    SELECT c.id, rel, key_names, cell.handle, couplet.erased() FROM couplet.journal changes, couplet.unpack_changes(handles, NULL) cell
    WHERE changes.step = step.id AND changes.action = 'erase' AND NOT left_rows;

    IF EXISTS (SELECT FROM pg_temp.couplet_kept) THEN
        UPDATE pg_temp.couplet_next_reversals next
        SET expected = expected - kept.names, wanted = CASE WHEN action = 'update' THEN wanted - kept.names ELSE wanted END,
            action = CASE WHEN action <> 'insert' OR NOT kept.deleted THEN action END
        FROM (SELECT handle, array_remove(array_agg(name), NULL) AS names, bool_or(name IS NULL AND reason IS NULL) AS deleted
              FROM pg_temp.couplet_kept WHERE relation = rel AND key = key_names GROUP BY handle) kept
        WHERE kept.handle = next.handle;
    END IF;
    IF EXISTS (SELECT FROM pg_temp.couplet_reversals) THEN
        PERFORM couplet.combine_reversals();
    END IF;
    INSERT INTO pg_temp.couplet_reversals SELECT * FROM pg_temp.couplet_next_reversals WHERE action <> 'update' OR action = 'update' AND wanted <> '{}';

    UPDATE pg_temp.couplet_reversals SET tried_in = -1, reason = CASE
        WHEN NOT EXISTS (SELECT FROM pg_class WHERE oid = rel) THEN 'the table no longer exists'
        WHEN key_names IS NULL OR NOT key_names <@ couplet.column_names(rel) THEN 'the table has no primary key, or has another than it had'
        ELSE 'the journal lacks its values, since a trigger deleted it or they were erased' END
    WHERE relation = rel AND tried_in IS NULL AND (action = 'insert' AND wanted IS NULL OR (key_names <@ couplet.column_names(rel)) IS NOT TRUE);
END $$;

CREATE FUNCTION couplet.erased() RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT 'it was erased from the journal' $$;

CREATE FUNCTION couplet.deleted_locally() RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT 'it has been deleted locally' $$;

CREATE FUNCTION couplet.column_names(rel regclass) RETURNS text[]
LANGUAGE sql STABLE AS $$ SELECT ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = rel AND attnum > 0 AND NOT attisdropped ORDER BY attnum) $$;

-- Joins the next reversals to those of the same rows that have failed. The row may well take an earlier value where it refused a later.
CREATE FUNCTION couplet.combine_reversals() RETURNS void
LANGUAGE plpgsql SET enable_nestloop = off AS $$
BEGIN
    -- A cell whose value between two runs was a local edit goes back to that edit, and no further.
    INSERT INTO pg_temp.couplet_kept (couple_id, relation, key, handle, name)
    SELECT next.couple_id, relation, key, handle, name
    FROM pg_temp.couplet_next_reversals next JOIN pg_temp.couplet_reversals failed USING (relation, key, handle), jsonb_object_keys(next.expected) name
    WHERE failed.wanted -> name <> next.expected -> name;

    WITH combined AS (
        UPDATE pg_temp.couplet_reversals failed
        SET expected = CASE WHEN failed.action = 'update' THEN next.expected || failed.expected END, reason = NULL, retry = true, tried_in = NULL,
            wanted = failed.wanted || (SELECT coalesce(jsonb_object_agg(cell.key, cell.value), '{}') FROM jsonb_each(next.wanted) cell
                                       WHERE coalesce(failed.wanted -> cell.key = next.expected -> cell.key, true))
        FROM pg_temp.couplet_next_reversals next
        WHERE (next.relation, next.key, next.handle) = (failed.relation, failed.key, failed.handle)
          AND next.action = 'update' AND failed.action <> 'delete' AND failed.tried_in IS DISTINCT FROM -1
        RETURNING next.ctid
    ), needless AS ( -- The row was not there before.
        DELETE FROM pg_temp.couplet_reversals failed USING pg_temp.couplet_next_reversals next
        WHERE (next.relation, next.key, next.handle) = (failed.relation, failed.key, failed.handle) AND next.action = 'delete' AND failed.action <> 'delete'
        RETURNING next.ctid, failed.action)
    DELETE FROM pg_temp.couplet_next_reversals WHERE ctid = ANY (ARRAY(TABLE combined UNION ALL SELECT ctid FROM needless WHERE action = 'insert'));
END $$;

-- Tries again the reversals that have failed from some merge of the undo on, for as long as that helps.
CREATE FUNCTION couplet.retry_reversals(couples couplet.couple_state[], options couplet.merge_options, since bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    failed bigint;
    earlier bigint;
BEGIN
    LOOP
        SELECT count(*) INTO failed FROM pg_temp.couplet_reversals WHERE retry AND tried_in >= since;
        EXIT WHEN failed = 0 OR failed >= earlier;
        earlier := failed;
        UPDATE pg_temp.couplet_reversals SET tried_in = NULL, reason = NULL WHERE retry AND tried_in >= since;
        PERFORM couplet.apply_reversals(couples, options);
    END LOOP;
END $$;
