-- Ends a merge: checks the assertions, keeps the counts that the guards need, and reports on each couple.
CREATE OR REPLACE FUNCTION couplet.conclude(s couplet.stream_tables, chosen couplet.couple_state[], options jsonb) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    c couplet.couple_state;
    assertion text;
    holds boolean;
    report jsonb;
    reports jsonb := '[]';
BEGIN
    FOREACH assertion IN ARRAY CASE WHEN options ?| '{force,release}' THEN '{}' ELSE s.assertions END LOOP
        EXECUTE format(CASE WHEN assertion ~* '^\s*(select|with|values|table)\M' THEN 'SELECT bool_and(holds IS TRUE) FROM (%s) a (holds)' ELSE 'SELECT (%s)' END, assertion)
        INTO holds;
        IF holds IS NOT TRUE THEN
            PERFORM couplet.trip(NULL, options, NULL, format('this assert does not hold: %s', assertion),
                                 'correct the delivery or, if it is right, run again with --force');
        END IF;
    END LOOP;

    FOR c IN SELECT * FROM unnest(chosen) ORDER BY position LOOP
        INSERT INTO couplet.slice_state AS k
        SELECT c.id, slice, coalesce(sum(arrived), 0) - coalesce(sum(departed), 0)
        FROM pg_temp.couplet_tally WHERE couple_id = c.id
        GROUP BY slice HAVING coalesce(sum(arrived), 0) <> coalesce(sum(departed), 0)
        ON CONFLICT (couple_id, slice) DO UPDATE SET known = k.known + excluded.known;
        IF FOUND THEN
            DELETE FROM couplet.slice_state WHERE couple_id = c.id AND known = 0;
        END IF;

        SELECT jsonb_build_object(
            'name', c.name, 'target', c.definition ->> 'target',
            'inserted', coalesce(sum(inserted), 0), 'updated', coalesce(sum(updated), 0) + coalesce(sum(retired), 0),
            'deleted', coalesce(sum(deleted), 0), 'adopted', coalesce(sum(adopted), 0),
            'overridden', coalesce(sum(overridden), 0), 'excluded', coalesce(sum(excluded), 0))
        INTO report FROM pg_temp.couplet_tally WHERE couple_id = c.id;
        reports := reports || (report || couplet.pending(c.id));

        -- A sequence does not roll back, so it moves only once nothing can stop the run.
        IF (report -> 'inserted')::bigint + (report -> 'updated')::bigint > 0 AND NOT options ?| '{plan,dry_run}' THEN
            PERFORM couplet.advance_sequence(value::regclass, c.target, key) FROM jsonb_each_text(c.runtime -> 'sequences');
        END IF;
    END LOOP;
    RETURN reports;
END $$;

-- The held and waiting rows of a couple, counted by reason.
CREATE OR REPLACE FUNCTION couplet.pending(couple integer) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    counts jsonb;
BEGIN
    EXECUTE format($sql$
        SELECT jsonb_build_object(
            'held', coalesce(sum(rows) FILTER (WHERE state = 'held'), 0),
            'waiting', coalesce(sum(rows) FILTER (WHERE state = 'waiting'), 0),
            'reasons', jsonb_agg(r ORDER BY state, rows DESC, reason))
        FROM (SELECT 'held' AS state, reason, count(*) AS rows FROM couplet.base_%1$s WHERE state = 'held' GROUP BY reason
              UNION ALL
              SELECT 'waiting', reason, count(*) FROM couplet.base_%1$s WHERE revisit AND reason IS NOT NULL GROUP BY reason) r
        $sql$, couple) INTO counts;
    RETURN counts;
END $$;

-- Moves a sequence past the values that upstream gave its column, so that the application's next insert succeeds.
CREATE OR REPLACE FUNCTION couplet.advance_sequence(sequence regclass, target regclass, name text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    s constant pg_sequence := (SELECT x FROM pg_sequence x WHERE seqrelid = sequence);
BEGIN
    IF (SELECT typcategory FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = target AND attname = name) = 'N' THEN
        EXECUTE format(
            'SELECT setval($1, used::bigint) FROM (SELECT %1$s(%2$I) AS used FROM %3$s WHERE %2$I BETWEEN $3 AND $4) t, %4$s q
             WHERE sign($2) * (used::numeric - q.last_value) >= q.is_called::integer',
            CASE WHEN s.seqincrement > 0 THEN 'max' ELSE 'min' END, name, target, sequence)
        USING sequence, s.seqincrement::numeric, s.seqmin, s.seqmax;
    END IF;
END $$;
