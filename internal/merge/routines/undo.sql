-- An undo reverses the journal's merges, last first: each one's steps in the targets, and then Couplet's own tables.
-- So it passes only through states that have existed, in which the keys and constraints held.

-- The merges to reverse, in order, to go back to just before a run. It refuses a run that the journal cannot take back.
CREATE FUNCTION couplet.merges_to_undo(stream_name text, run bigint) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    stream constant couplet.stream_state := (SELECT s FROM couplet.stream_state s WHERE name = stream_name);
    merge couplet.journal_merges;
    merges bigint[];
    -- The runs from this one on are dealt with.
    reached bigint;
    undone_by bigint;
BEGIN
    IF NOT EXISTS (SELECT FROM couplet.journal_merges WHERE run_id = run AND stream_id = stream.id) THEN
        PERFORM couplet.fail(NULL, format('the journal does not have run %s: it has expired, or the stream kept none then', run),
            coalesce((SELECT format('the earliest run that can be undone is %s', min(run_id)) FROM couplet.journal_merges
                      WHERE stream_id = stream.id AND obstacle IS NULL HAVING min(run_id) IS NOT NULL), 'deliver a corrected file instead'), 'CP004');
    END IF;
    FOR merge IN SELECT * FROM couplet.journal_merges WHERE stream_id = stream.id AND run_id >= run ORDER BY id DESC LOOP
        CONTINUE WHEN merge.run_id >= reached;
        IF merge.obstacle IS NOT NULL THEN
            PERFORM couplet.fail(NULL, format('run %s cannot be undone, since after run %s %s', run, merge.run_id, merge.obstacle),
                CASE WHEN merges IS NULL THEN 'deliver a corrected file instead'
                     ELSE (SELECT format('the earliest run that can be undone is %s', min(run_id)) FROM couplet.journal_merges WHERE id = ANY (merges)) END, 'CP004');
        ELSIF merge.undoes IS NULL OR merge.run_id = run THEN
            merges := merges || merge.id;
        ELSE -- An earlier undo and the runs that it reversed cancel out.
            reached := merge.undoes;
            undone_by := merge.run_id;
        END IF;
    END LOOP;
    IF reached <= run THEN
        PERFORM couplet.fail(NULL, format('run %s is undone already, by run %s', run, undone_by), format('to have its changes again, undo run %s', undone_by), 'CP004');
    END IF;
    RETURN merges;
END $$;

-- One attempt at an undo.
CREATE FUNCTION couplet.undo_merges(stream couplet.stream_state, couples couplet.couple_state[], options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    merges constant bigint[] := couplet.merges_to_undo(stream.name, options.undo);
    constraints constant couplet.deferrable_constraints := couplet.find_deferrable_constraints(couples, options);
    sources constant jsonb := couplet.digest_undone_sources(couples, merges);
    merge couplet.journal_merges;
    indirect integer[];
    watched couplet.watched_target[];
BEGIN
    PERFORM couplet.create_undo_tables();
    PERFORM couplet.defer_constraints(constraints, options);
    -- A deferred constraint has failed twice. Only one that is checked at once shows which row is at fault.
    PERFORM couplet.set_constraints(constraints.all_names, 'IMMEDIATE') WHERE options.attempt > 2;
    FOREACH merge IN ARRAY ARRAY(SELECT m FROM couplet.journal_merges m WHERE id = ANY (merges) ORDER BY id DESC) LOOP
        PERFORM couplet.begin_journal(stream.name, options.undo);
        PERFORM set_config('timezone', merge.timezone, true);
        UPDATE couplet.journal_merges SET timezone = merge.timezone WHERE id = couplet.current_merge();
        -- The couples that only a trigger or a cascade writes for. What those write now is no local edit either.
        indirect := ARRAY(
            SELECT id FROM couplet.couple_state c WHERE id = ANY (stream.watched_couples) AND couplet.can_watch(c) AND target NOT IN (
                SELECT coalesce(relation, x.target) FROM couplet.journal_steps JOIN couplet.couple_state x ON x.id = couple_id WHERE merge_id = merge.id));
        watched := ARRAY(SELECT couplet.watch_target(c, couplet.writes_to(target), true) FROM couplet.couple_state c WHERE id = ANY (indirect));
        PERFORM couplet.reverse_steps(merge, couples, options, left_rows => false);
        PERFORM couplet.reverse_steps(merge, couples, options, left_rows => true)
        WHERE EXISTS (SELECT FROM pg_temp.couplet_reversals WHERE action = 'delete' AND reason IS NOT NULL);
        PERFORM couplet.record_indirect_writes(watched, NULL, '{}', options);
        PERFORM couplet.note_shared_rows(couples);
        PERFORM couplet.set_left_entries_aside(couples);
        PERFORM set_config('timezone', stream.timezone, true);
        PERFORM couplet.restore_state(merge, indirect);
        PERFORM couplet.remember_updated_rows(couples);
    END LOOP;
    PERFORM couplet.retry_reversals(couples, options, since => 0);
    PERFORM couplet.check_deferred_constraints(constraints, options);
    PERFORM couplet.reconcile_base(c) FROM unnest(couples) c;
    PERFORM couplet.reconcile_shared_rows();
    PERFORM couplet.list_left(couples);
    PERFORM couplet.note_undone_deliveries(stream, merges, sources, options.undo);
END $$;

-- Takes back what one merge wrote to the targets. See couplet.plan_reversal for left_rows.
CREATE FUNCTION couplet.reverse_steps(merge couplet.journal_merges, couples couplet.couple_state[], options couplet.merge_options, left_rows boolean)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    step record;
BEGIN
    UPDATE pg_temp.couplet_reversals SET retry = false WHERE left_rows AND action = 'delete';
    FOR step IN
        SELECT s, deletes AND lead(deletes) OVER (ORDER BY id DESC) AS with_next
        FROM couplet.journal_steps s, LATERAL (SELECT EXISTS (SELECT FROM couplet.journal j WHERE j.step = s.id AND action = 'delete') AS deletes) kind
        -- What an undo restored in other tables stays, and holds the row that it refers to.
        WHERE merge_id = merge.id AND (merge.undoes IS NULL OR relation IS NULL) ORDER BY id DESC
    LOOP
        PERFORM couplet.plan_reversal(step.s, left_rows);
        -- Rows that were deleted together may refer to each other, and so return together.
        PERFORM couplet.apply_reversals(couples, options) WHERE step.with_next IS NOT TRUE;
    END LOOP;
    PERFORM couplet.retry_reversals(couples, options, since => couplet.current_merge());
END $$;

-- Lists all that the undo could not take back, or kept.
CREATE FUNCTION couplet.list_left(couples couplet.couple_state[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO pg_temp.couplet_listed (couple_id, action, handle, relation, reason, cells)
    SELECT couple_id, 'leave', handle, CASE WHEN relation <> c.target THEN relation::text END, reason,
           array_agg(ARRAY[found.name, present, wanted] ORDER BY found.name) FILTER (WHERE found.name IS NOT NULL AND reason <> couplet.deleted_locally())
    FROM (SELECT couple_id, relation, handle, reason, name, present, wanted FROM pg_temp.couplet_kept WHERE reason IS NOT NULL
          UNION ALL
          SELECT couple_id, relation, handle, reason, cell.key, expected ->> cell.key, cell.value
          FROM pg_temp.couplet_reversals LEFT JOIN jsonb_each_text(wanted) cell ON action = 'update'
          -- A trigger may well keep a column such as updated_at for itself.
          WHERE retry OR EXISTS (SELECT FROM unnest(couples) x WHERE x.target = relation AND x.runtime -> 'synced' ? cell.key)) found
    JOIN unnest(couples) c ON c.id = couple_id
    GROUP BY couple_id, c.target, relation, handle, reason ORDER BY handle;
END $$;

-- Reports on the undo that has just been made, as a types.UndoReport that lists up to a number of rows.
CREATE FUNCTION couplet.end_undo(stream_name text, run bigint, most bigint) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    merges constant bigint[] := couplet.merges_to_undo(stream_name, run);
BEGIN
    RETURN jsonb_build_object(
        'run', run,
        'runs', ARRAY(SELECT DISTINCT run_id FROM couplet.journal_merges WHERE id = ANY (merges) ORDER BY 1),
        'files', ARRAY(
            SELECT delivery ->> 'name' FROM couplet.journal_merges, jsonb_array_elements(deliveries) WITH ORDINALITY loaded (delivery, number)
            WHERE id = ANY (merges) AND (delivery -> 'increment')::boolean ORDER BY id, number),
        'left', (SELECT count(DISTINCT (couple_id, relation, handle)) FROM pg_temp.couplet_listed WHERE action = 'leave'),
        'items', ARRAY(
            SELECT jsonb_build_object('stream', stream_name, 'couple', c.name, 'table', relation, 'action', action, 'handle', handle, 'reason', reason,
                                      'cells', couplet.cells_as_json(cells))
            FROM pg_temp.couplet_listed listed JOIN couplet.couple_state c ON c.id = couple_id WHERE action = 'leave' ORDER BY c.position, listed.ctid LIMIT most));
END $$;
