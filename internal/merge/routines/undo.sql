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
    step record;
BEGIN
    PERFORM couplet.create_undo_tables();
    PERFORM couplet.defer_constraints(constraints, options);
    -- A deferred constraint has failed twice. Only one that is checked at once shows which row is at fault.
    PERFORM couplet.set_constraints(constraints.all_names, 'IMMEDIATE') WHERE options.attempt > 2;
    FOREACH merge IN ARRAY ARRAY(SELECT m FROM couplet.journal_merges m WHERE id = ANY (merges) ORDER BY id DESC) LOOP
        PERFORM couplet.begin_journal(stream.name, options.undo);
        PERFORM set_config('timezone', merge.timezone, true);
        UPDATE couplet.journal_merges SET timezone = merge.timezone WHERE id = couplet.current_merge();
        FOR step IN
            SELECT s, deletes AND lead(deletes) OVER (ORDER BY id DESC) AS with_next
            FROM couplet.journal_steps s, LATERAL (SELECT EXISTS (SELECT FROM couplet.journal j WHERE j.step = s.id AND action = 'delete') AS deletes) kind
            WHERE merge_id = merge.id ORDER BY id DESC
        LOOP
            PERFORM couplet.plan_reversal(step.s);
            -- Rows that were deleted together may refer to each other, and so return together.
            PERFORM couplet.apply_reversals(couples, options) WHERE step.with_next IS NOT TRUE;
        END LOOP;
        PERFORM couplet.retry_reversals(couples, options, since => couplet.current_merge());
        PERFORM couplet.set_left_entries_aside(couples);
        PERFORM set_config('timezone', stream.timezone, true);
        PERFORM couplet.restore_state(merge);
        PERFORM couplet.remember_updated_rows(couples);
    END LOOP;
    PERFORM couplet.retry_reversals(couples, options, since => 0);
    PERFORM couplet.check_deferred_constraints(constraints, options);
    PERFORM couplet.reconcile_base(c) FROM unnest(couples) c;
    PERFORM couplet.list_left(couples);
    PERFORM couplet.note_undone_deliveries(stream, merges, sources, options.undo);
END $$;

-- Lists all that the undo could not take back, or kept.
CREATE FUNCTION couplet.list_left(couples couplet.couple_state[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO pg_temp.couplet_listed (couple_id, action, handle, relation, reason, cells)
    SELECT couple_id, 'leave', handle, nullif(relation, c.target), reason,
           array_agg(ARRAY[found.name, present, wanted] ORDER BY found.name) FILTER (WHERE found.name IS NOT NULL)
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
        'left', (SELECT count(*) FROM pg_temp.couplet_listed WHERE action = 'leave'),
        'items', ARRAY(
            SELECT jsonb_build_object('stream', stream_name, 'couple', c.name, 'table', relation, 'action', action, 'handle', handle, 'reason', reason,
                                      'cells', couplet.cells_as_json(cells))
            FROM pg_temp.couplet_listed listed JOIN couplet.couple_state c ON c.id = couple_id WHERE action = 'leave' ORDER BY c.position, listed.ctid LIMIT most));
END $$;
