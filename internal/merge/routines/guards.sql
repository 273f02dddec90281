-- Stops the run, unless the guard was approved for the same findings. A preview lists the guard instead.
-- The code is one of package failure's, and c is NULL for an assertion.
CREATE FUNCTION couplet.raise_guard(c couplet.couple_state, options couplet.merge_options, code text, findings text, message text, hint text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    guard constant jsonb := jsonb_build_object('code', code, 'couple', coalesce(c.name, ''), 'digest', md5(findings));
BEGIN
    message := couplet.prefix(c.id) || message;
    IF options.approved @> jsonb_build_array(guard) THEN
        RETURN;
    ELSIF options.preview THEN
        INSERT INTO pg_temp.couplet_listed (couple_id, action, reason) VALUES (c.id, 'guard', message || E'\n' || hint);
        RETURN;
    ELSIF options.from_sql THEN
        RAISE USING ERRCODE = 'CP002', MESSAGE = message, HINT = hint;
    ELSIF code <> 'assert' THEN
        DELETE FROM pg_temp.couplet_listed;
        PERFORM couplet.list_affected_rows(c, options, code, 100);
    END IF;
    -- Only the error outlives the rollback.
    RAISE USING ERRCODE = 'CP002', MESSAGE = message, HINT = hint, DETAIL = guard || jsonb_build_object('changes', coalesce(couplet.sample(), '[]'));
END $$;

CREATE FUNCTION couplet.list_affected_rows(c couplet.couple_state, options couplet.merge_options, code text, most bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF code IN ('max_insert', 'max_update') THEN
        PERFORM couplet.list_changes(c, options, ARRAY[substr(code, length('max_') + 1)], most);
    ELSIF code = 'max_local_delete' THEN
        EXECUTE format($sql$
            INSERT INTO pg_temp.couplet_listed (couple_id, action, handle, cells)
            SELECT $1, 'vanish', ARRAY[%s]::text[], ARRAY[%s]::text[]
            FROM couplet.base_%s WHERE state = 'excluded' AND age(xmin) <= 0 ORDER BY %s LIMIT $2$sql$, c.runtime ->> 'locator',
            (SELECT string_agg(format('[%L, NULL, %s::text]', cell ->> 'column', cell ->> 'name'), ', ') FROM jsonb_array_elements(c.runtime -> 'cells') cell),
            c.id, couplet.identity_list(c)) USING c.id, most;
    ELSE
        EXECUTE format($sql$
            INSERT INTO pg_temp.couplet_listed (couple_id, action, handle, cells)
            SELECT $1, 'leave', departure.handle, %s
            FROM pg_temp.couplet_departures departure JOIN %s target ON target.tableoid = departure.table_oid AND target.ctid = departure.row_ctid
            WHERE departure.couple_id = $1 AND departure.state = 'held' AND departure.was <> 'held'
            ORDER BY %s LIMIT $2$sql$,
            couplet.row_cells(c.target, ARRAY(SELECT cell ->> 'column' FROM jsonb_array_elements(c.runtime -> 'cells') cell)), c.target,
            (SELECT string_agg(format('target.%I', name), ', ') FROM jsonb_array_elements_text(c.definition -> 'handle') name)) USING c.id, most;
    END IF;
END $$;

-- How to give a flag, in the words of the caller's interface.
CREATE FUNCTION couplet.with_flag(options couplet.merge_options, flag text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN options.from_sql THEN 'pass ' || flag || ' => true' ELSE 'run again with --' || replace(flag, '_', '-') END
$$;

-- Raises a guard if a count passes one of the couple's limits in any slice.
-- The message is a format, whose arguments are the count, the slice's rows, the slice and the target, and the limit.
CREATE FUNCTION couplet.check_limit(
    c couplet.couple_state, options couplet.merge_options, code text, counter text, setting text, message text, hint text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    amount constant numeric := c.definition -> setting ->> 'amount';
    percent constant boolean := c.definition -> setting ? 'percent';
    excess record;
BEGIN
    IF amount IS NULL THEN
        RETURN;
    END IF;
    SELECT counted.slice, counted.rows, coalesce(stored.known, 0) AS known,
           string_agg(counted.rows || '/' || coalesce(stored.known, 0), ' ') OVER (ORDER BY counted.slice ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS findings
    INTO excess
    FROM (SELECT slice, sum((to_jsonb(counts) ->> counter)::bigint) AS rows FROM pg_temp.couplet_counts counts WHERE couple_id = c.id GROUP BY slice) counted
    LEFT JOIN couplet.slice_state stored ON stored.couple_id = c.id AND stored.slice = counted.slice
    -- A percentage has no meaning for a slice that is new.
    WHERE CASE WHEN percent THEN counted.rows > 10 AND counted.rows > stored.known * amount / 100 ELSE counted.rows > amount END
    ORDER BY counted.slice LIMIT 1;
    IF FOUND THEN
        PERFORM couplet.raise_guard(c, options, code, excess.findings,
            format(message, excess.rows, excess.known, couplet.in_slice(excess.slice) || ' in ' || c.target::text,
                   format('more than %s (%s%s)', setting, amount, CASE WHEN percent THEN '%' END)), hint);
    END IF;
END $$;

CREATE FUNCTION couplet.in_slice(slice text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT coalesce(' for ' || couplet.show(array_agg(key), array_agg(value)), '') FROM jsonb_each_text(slice::jsonb)
$$;

CREATE FUNCTION couplet.guard_departures(c couplet.couple_state, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    loaded constant couplet.table_options := couplet.options_for_table(options, c.table_id);
    emptied text;
    total record;
BEGIN
    SELECT (SELECT coalesce(sum(known), 0) FROM couplet.slice_state WHERE couple_id = c.id) AS known,
           coalesce(sum(staged), 0) AS staged, coalesce(sum(departed), 0) AS departed, coalesce(sum(to_delete), 0) AS to_delete
    INTO total FROM pg_temp.couplet_counts WHERE couple_id = c.id;
    IF total.staged = 0 AND total.known = total.departed THEN
        -- Between increments a source may be empty: nothing has come yet, or retain has forgotten it all.
        IF total.departed > 0 OR NOT loaded.may_be_empty AND loaded.retain IS NULL AND (SELECT load FROM couplet.table_state WHERE id = c.table_id) <> 'upsert' THEN
            emptied := '{}';
        END IF;
    ELSIF total.departed > 0 AND NOT c.definition ? 'distinct' THEN
        SELECT slice INTO emptied
        FROM pg_temp.couplet_counts JOIN couplet.slice_state USING (couple_id, slice) WHERE couple_id = c.id AND slice <> '{}'
        GROUP BY slice, known HAVING coalesce(sum(staged), 0) = 0 AND sum(departed) = known ORDER BY slice LIMIT 1;
    END IF;
    IF emptied IS NOT NULL AND NOT c.definition ? 'allow_empty' THEN
        PERFORM couplet.raise_guard(c, options, 'empty_source', '',
            format('its source is empty%s%s, and allow_empty is not set', couplet.in_slice(emptied), ' under where: ' || (c.definition ->> 'where')),
            'check the delivery or, if it may be empty, set allow_empty: true on the couple');
    END IF;

    IF c.remapped AND NOT options.rehandle AND total.departed > 0 AND total.departed * 2 >= total.known THEN
        PERFORM couplet.raise_guard(c, options, 'handle_changed', total.departed || '/' || total.known,
            format('its handle is now computed in another way, and %s of the %s rows that it knows no longer match', total.departed, total.known),
            'undo that change or, to let those rows leave and the new ones arrive, run again with --rehandle');
    END IF;
    IF total.to_delete > 0 AND NOT options.allow_deletes THEN
        PERFORM couplet.check_limit(c, options, 'max_delete', 'to_delete', 'max_delete',
            CASE c.definition ->> 'missing' WHEN 'set' THEN 'this delivery would mark as missing' ELSE 'this delivery would delete' END || ' %s of the %s rows%s, %s',
            'check that the delivery is complete or, if it is right, ' || couplet.with_flag(options, 'allow_deletes'));
    END IF;
END $$;

CREATE FUNCTION couplet.guard_writes(c couplet.couple_state, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    hint constant text := 'check the delivery or, if it is right, ' || couplet.with_flag(options, 'force');
BEGIN
    IF c.definition ?| '{max_update,max_insert}' AND NOT (options.force OR options.release) THEN
        PERFORM couplet.check_limit(c, options, 'max_update', 'updated', 'max_update', 'this delivery would update %s of the %s rows%s, %s', hint);
        PERFORM couplet.check_limit(c, options, 'max_insert', 'inserted', 'max_insert', 'this delivery would add %s to the %s rows%s, %s', hint);
    END IF;
END $$;

-- Searches for rows that were deleted locally, and stops the run if there are too many at once.
CREATE FUNCTION couplet.check_local_deletes(c couplet.couple_state, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM couplet.slice_state WHERE couple_id = c.id)
       AND (NOT options.skip_local_deletes OR EXISTS (SELECT FROM pg_temp.couplet_counts WHERE couple_id = c.id AND deleted_locally > 0)) THEN
        PERFORM couplet.run_step(c, 'detect_local_deletes', options);
        IF NOT options.allow_deletes AND EXISTS (SELECT FROM pg_temp.couplet_counts WHERE couple_id = c.id AND deleted_locally > 0) THEN
            PERFORM couplet.check_limit(c, options, 'max_local_delete', 'deleted_locally', 'max_delete',
                '%s of the %s synced rows%s were deleted locally and would become exclusions, %s; was the table emptied, re-created or reseeded?',
                format('to restore them: couplet release %s.%s --all --exclusions; to accept that they stay deleted: %s',
                       (SELECT name FROM couplet.stream_state WHERE id = c.stream_id), c.name, couplet.with_flag(options, 'allow_deletes')));
        END IF;
    END IF;
END $$;

-- The share of a couple's rows to sample for local deletes, or NULL to search them all.
-- A loss just over max_delete is expected to show 40 times in the sample.
CREATE FUNCTION couplet.sample_share(couple integer, options couplet.merge_options) RETURNS double precision
LANGUAGE plpgsql AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = couple);
    amount constant numeric := c.definition #>> '{max_delete,amount}';
    smallest_slice bigint;
    share double precision;
BEGIN
    IF options.full OR options.allow_deletes OR amount = 0 THEN
        RETURN NULL;
    ELSIF (c.runtime -> 'sliced')::boolean THEN
        EXECUTE format($sql$
            SELECT min(known) FROM couplet.slice_state
            WHERE couple_id = $1 AND slice::jsonb IN (SELECT to_jsonb(delivered) - '_couplet_rows' FROM pg_temp.couplet_slices_%s delivered)$sql$, c.table_id)
        INTO smallest_slice USING couple;
    ELSE
        SELECT min(known) INTO smallest_slice FROM couplet.slice_state WHERE couple_id = couple;
    END IF;
    share := 40 / CASE WHEN c.definition -> 'max_delete' ? 'percent' THEN smallest_slice * amount / 100 ELSE amount END;
    -- Past a tenth of the rows, the whole search costs less.
    RETURN CASE WHEN couplet.exceeds('sample_local_deletes', CASE WHEN share < 0.1 THEN smallest_slice ELSE least(smallest_slice, 2000) END, 2000)
                THEN least(share, 1) END;
END $$;

CREATE FUNCTION couplet.check_assertions(stream couplet.stream_state, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    assertion text;
    holds boolean;
BEGIN
    FOREACH assertion IN ARRAY CASE WHEN options.force OR options.release THEN '{}' ELSE stream.assertions END LOOP
        EXECUTE format(CASE WHEN assertion ~* '^\s*(select|with|values|table)\M' THEN 'SELECT bool_and(holds IS TRUE) FROM (%s) a (holds)' ELSE 'SELECT (%s)' END, assertion)
        INTO holds;
        IF holds IS NOT TRUE THEN
            PERFORM couplet.raise_guard(NULL, options, 'assert', assertion, format('this assert does not hold: %s', assertion),
                                        'correct the delivery or, if it is right, ' || couplet.with_flag(options, 'force'));
        END IF;
    END LOOP;
END $$;
