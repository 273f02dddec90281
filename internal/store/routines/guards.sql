-- The guards read the counts that the generated functions leave in pg_temp.couplet_tally.

-- Stops the run or, in a plan, notes that it would. The stake tells the couple's function show which rows it is about.
CREATE OR REPLACE FUNCTION couplet.trip(couple integer, options jsonb, stake text, message text, hint text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    message := couplet.prefix(couple) || message;
    IF options -> 'approved' ? message THEN
        RETURN;
    ELSIF options ? 'sql' THEN
        hint := replace(replace(hint, 'run again with --allow-deletes', 'pass allow_deletes => true'), 'run again with --force', 'pass force => true');
    END IF;
    IF options ? 'plan' THEN
        INSERT INTO pg_temp.couplet_changes (couple_id, action, reason) VALUES (couple, 'guard', message || E'\n' || hint);
        RETURN;
    ELSIF options ? 'sql' THEN
        RAISE USING ERRCODE = 'CP002', MESSAGE = message, HINT = hint;
    ELSIF stake IS NOT NULL THEN
        DELETE FROM pg_temp.couplet_changes;
        EXECUTE format('SELECT couplet.couple_%s_show($1, 100)', couple) USING stake;
    END IF;
    -- Only the error outlives the rollback.
    RAISE USING ERRCODE = 'CP002', MESSAGE = message, HINT = hint, DETAIL = coalesce(couplet.sample(), '[]');
END $$;

-- Describes the first slice in which a count passes one of the couple's limits, or returns NULL.
CREATE OR REPLACE FUNCTION couplet.excess(couple integer, counter text, limit_name text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = couple);
    amount constant numeric := c.definition -> limit_name ->> 'amount';
    percent constant boolean := c.definition -> limit_name ? 'percent';
BEGIN
    IF amount IS NULL THEN
        RETURN NULL;
    END IF;
    RETURN (
        SELECT format('%s of the %s rows that upstream had%s in %s %%s, more than %s (%s%s)',
                      t.n, coalesce(k.known, 0), replace(couplet.in_slice(t.slice), '%', '%%'), replace(c.target::text, '%', '%%'),
                      limit_name, amount, CASE WHEN percent THEN '%%' END)
        FROM (SELECT slice, sum((to_jsonb(t) ->> counter)::bigint) AS n FROM pg_temp.couplet_tally t WHERE couple_id = couple GROUP BY slice) t
        LEFT JOIN couplet.slice_state k ON k.couple_id = couple AND k.slice = t.slice
        -- A percentage has no meaning for a slice that is new.
        WHERE CASE WHEN percent THEN t.n > 10 AND t.n > k.known * amount / 100 ELSE t.n > amount END
        ORDER BY t.slice LIMIT 1);
END $$;

CREATE OR REPLACE FUNCTION couplet.in_slice(slice text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT coalesce(' for ' || couplet.show(array_agg(key), array_agg(value)), '') FROM jsonb_each_text(slice::jsonb)
$$;

CREATE OR REPLACE FUNCTION couplet.guard_departures(couple integer, options jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = couple);
    emptied text;
    excess text;
    total record;
BEGIN
    SELECT (SELECT coalesce(sum(known), 0) FROM couplet.slice_state WHERE couple_id = couple) AS known,
           coalesce(sum(staged), 0) AS staged, coalesce(sum(departed), 0) AS departed, coalesce(sum(doomed), 0) AS doomed
    INTO total FROM pg_temp.couplet_tally WHERE couple_id = couple;
    -- Between increments a source may be empty: nothing has come yet, or retain has forgotten it all.
    IF total.staged = 0 AND total.known = total.departed AND (total.departed > 0 OR NOT options ?| '{quiet,retain}'
       AND (SELECT load FROM couplet.stream_tables WHERE id = c.stream_id) <> 'upsert') THEN
        emptied := '{}';
    ELSIF total.departed > 0 AND NOT c.definition ? 'distinct' THEN
        SELECT t.slice INTO emptied
        FROM pg_temp.couplet_tally t JOIN couplet.slice_state k USING (couple_id, slice) WHERE couple_id = couple
        GROUP BY t.slice, k.known HAVING coalesce(sum(staged), 0) = 0 AND sum(departed) = k.known
           AND t.slice <> '{}' ORDER BY 1 LIMIT 1;
    END IF;
    IF emptied IS NOT NULL AND NOT c.definition ? 'allow_empty' THEN
        PERFORM couplet.trip(couple, options, 'leave',
            format('its source is empty%s%s, and allow_empty is not set', couplet.in_slice(emptied), ' under where: ' || (c.definition ->> 'where')),
            'check the delivery or, if it may be empty, set allow_empty: true on the couple');
    END IF;

    IF c.remapped AND NOT options ? 'rehandle' AND total.departed > 0 AND total.departed * 2 >= total.known THEN
        PERFORM couplet.trip(couple, options, 'leave',
            format('its handle is now computed in another way, and %s of the %s rows that it knows no longer match', total.departed, total.known),
            'undo that change or, to let those rows leave and the new ones arrive, run again with --rehandle');
    END IF;
    IF total.doomed > 0 AND NOT options ? 'allow_deletes' THEN
        excess := couplet.excess(couple, 'doomed', 'max_delete');
        IF excess IS NOT NULL THEN
            PERFORM couplet.trip(couple, options, 'leave', format(excess, 'have left it'),
                                 'check that the delivery is complete or, if it is right, run again with --allow-deletes');
        END IF;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION couplet.guard_writes(couple integer, options jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    step text[];
    excess text;
BEGIN
    IF options ?| '{force,release}' THEN
        RETURN;
    END IF;
    FOREACH step SLICE 1 IN ARRAY '{{update, updated}, {insert, inserted}}'::text[] LOOP
        excess := format(couplet.excess(couple, step[2], 'max_' || step[1]), 'would be ' || step[2]);
        IF excess IS NOT NULL THEN
            PERFORM couplet.trip(couple, options, step[1], excess, 'check the delivery or, if it is right, run again with --force');
        END IF;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION couplet.guard_exclusions(couple integer, options jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    excess text;
BEGIN
    IF NOT options ? 'allow_deletes' AND EXISTS (SELECT FROM pg_temp.couplet_tally WHERE couple_id = couple AND vanished > 0) THEN
        excess := couplet.excess(couple, 'vanished', 'max_delete');
    END IF;
    IF excess IS NOT NULL THEN
        PERFORM couplet.trip(couple, options, 'vanish',
            format(excess, 'are no longer there, and would become exclusions') || '; was the table emptied, re-created or reseeded?',
            format('to restore them: couplet release %s.%s --all --exclusions; to accept that they stay deleted: run again with --allow-deletes', s.name, c.name))
        FROM couplet.couple_state c JOIN couplet.stream_tables s ON s.id = c.stream_id WHERE c.id = couple;
    END IF;
END $$;

-- The share of a couple's rows to sample. A loss just over max_delete is expected to show 40 times in it.
CREATE OR REPLACE FUNCTION couplet.audit_share(couple integer, options jsonb) RETURNS double precision
LANGUAGE plpgsql AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = couple);
    amount constant numeric := c.definition #>> '{max_delete,amount}';
    smallest bigint;
    share double precision;
BEGIN
    IF options ?| '{full,allow_deletes}' OR amount = 0 THEN
        RETURN 1;
    ELSIF (c.runtime -> 'sliced')::boolean THEN
        EXECUTE format('SELECT min(known) FROM couplet.slice_state WHERE couple_id = $1
                        AND slice::jsonb IN (SELECT to_jsonb(d) - ''_couplet_rows'' FROM pg_temp.couplet_slices_%s d)', c.stream_id)
        INTO smallest USING couple;
    ELSE
        SELECT min(known) INTO smallest FROM couplet.slice_state WHERE couple_id = couple;
    END IF;
    share := 40 / CASE WHEN c.definition -> 'max_delete' ? 'percent' THEN smallest * amount / 100 ELSE amount END;
    -- Past a tenth of the rows, the whole search costs less.
    RETURN CASE WHEN share < 0.1 AND smallest > 2000 THEN share ELSE 1 END;
END $$;
