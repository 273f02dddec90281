-- The guards on rows that leave upstream.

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
    IF total.to_delete > 0 THEN
        PERFORM couplet.check_line_end(c, options);
    END IF;
    -- A new way of computing the handle is meant to respell it.
    IF total.departed > 0 AND total.staged > 0 AND NOT options.allow_deletes AND NOT (c.remapped AND options.rehandle) THEN
        PERFORM couplet.check_respelled(c, options);
    END IF;
    IF total.to_delete > 0 AND NOT options.allow_deletes THEN
        PERFORM couplet.check_limit(c, options, 'max_delete', 'to_delete', 'max_delete',
            CASE c.definition ->> 'missing' WHEN 'set' THEN 'this delivery would mark as missing' ELSE 'this delivery would delete' END || ' %s of the %s rows%s, %s',
            'check that the delivery is complete or, if it is right, ' || couplet.with_flag(options, 'allow_deletes'));
    END IF;
    -- This must come before the run's own inserts and deletes. couplet.check_local_deletes acts on it.
    IF total.known > 1 AND NOT couplet.is_unlimited(c.definition -> 'max_delete') THEN
        PERFORM couplet.run_step(c, 'detect_emptied_target', options);
    END IF;
END $$;

-- Stops the run if rows leave with a delivery that lacks the line end which earlier ones had.
CREATE FUNCTION couplet.check_line_end(c couplet.couple_state, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    leaving bigint;
BEGIN
    SELECT sum(to_delete) INTO leaving FROM pg_temp.couplet_counts counts
    WHERE couple_id = c.id AND EXISTS (SELECT FROM couplet.line_ends WHERE table_id = c.table_id AND lacking AND slice @> counts.slice::jsonb);
    IF leaving > 0 THEN
        IF NOT options.allow_deletes THEN
            PERFORM couplet.raise_guard(c, options, 'cut_short', leaving::text,
                format('this delivery looks cut short: its last record lacks the line end that earlier deliveries had, and %s of the rows in %s would leave',
                       leaving, c.target),
                'get the delivery again or, if it is complete, ' || couplet.with_flag(options, 'allow_deletes'));
        END IF;
        -- The source is now known to leave the line end out.
        DELETE FROM couplet.line_ends
        WHERE table_id = c.table_id AND lacking AND slice @> ANY (SELECT slice::jsonb FROM pg_temp.couplet_counts WHERE couple_id = c.id AND to_delete > 0);
    END IF;
END $$;

CREATE FUNCTION couplet.check_respelled(c couplet.couple_state, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    example record;
BEGIN
    IF NOT c.runtime -> 'steps' ? 'respelled' THEN
        RETURN;
    END IF;
    EXECUTE format('SELECT leaving, arriving, count(*) OVER () AS rows FROM couplet.couple_%s_respelled() ORDER BY handle LIMIT 1', c.id) INTO example;
    IF example.rows > 0 THEN
        PERFORM couplet.raise_guard(c, options, 'respelled_handle', example.rows::text,
            format('this delivery respells the handle of %s of the rows in %s, in case or surrounding space only: %s would leave, and %s would arrive as another row',
                   example.rows, c.target, example.leaving, example.arriving),
            'correct the delivery or, to keep the rows, map each text column of the handle to the spelling that the table has: {sql: lower(btrim(COLUMN))}, or upper; '
            || 'where the table has mixed case, alter the column to type citext and map it with {sql: btrim(COLUMN)}; if they are different rows, ' || couplet.with_flag(options, 'allow_deletes'));
    END IF;
END $$;

-- What the spellings of one handle have in common. Character 160 is the no-break space.
CREATE FUNCTION couplet.fold_spelling(value text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT lower(btrim(value COLLATE "default", E' \t\r\n' || chr(CASE getdatabaseencoding() WHEN 'UTF8' THEN 160 ELSE 32 END)))
$$;
