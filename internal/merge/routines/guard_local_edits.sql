-- The guards on what was done to a target since the last run. They follow the writes, and search a sample first.

-- Searches for rows that were deleted locally, and stops the run if there are too many at once.
CREATE FUNCTION couplet.check_local_deletes(c couplet.couple_state, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    emptied constant bigint := couplet.rows_emptied(c.id);
    hint text;
BEGIN
    IF NOT EXISTS (SELECT FROM couplet.slice_state WHERE couple_id = c.id)
       OR options.skip_local_deletes AND NOT EXISTS (SELECT FROM pg_temp.couplet_counts WHERE couple_id = c.id AND deleted_locally > 0) THEN
        RETURN;
    END IF;
    PERFORM couplet.run_step(c, 'detect_local_deletes', options);
    IF options.allow_deletes OR NOT EXISTS (SELECT FROM pg_temp.couplet_counts WHERE couple_id = c.id AND deleted_locally > 0) THEN
        RETURN;
    END IF;
    hint := format('to restore them: %s --exclusions; to accept that they stay deleted: %s', couplet.release_command(c), couplet.with_flag(options, 'allow_deletes'));
    IF emptied IS NOT NULL THEN
        PERFORM couplet.raise_guard(c, options, 'emptied_target', emptied::text,
            format('all %s synced rows in %s were deleted locally and would become exclusions; was the table emptied, re-created or reseeded?', emptied, c.target), hint);
    ELSE
        PERFORM couplet.check_limit(c, options, 'max_local_delete', 'deleted_locally', 'max_delete',
            '%s of the %s synced rows%s were deleted locally and would become exclusions, %s; was the table emptied, re-created or reseeded?', hint);
    END IF;
END $$;

-- How many synced rows a couple had, if its step detect_emptied_target found them all missing. That count is of no one slice.
CREATE FUNCTION couplet.rows_emptied(couple integer) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT max(deleted_locally) FROM pg_temp.couplet_counts WHERE couple_id = couple AND slice IS NULL);
END $$;

CREATE FUNCTION couplet.release_command(c couplet.couple_state) RETURNS text
LANGUAGE sql STABLE AS $$ SELECT format('couplet release %s.%s --all', name, c.name) FROM couplet.stream_state WHERE id = c.stream_id $$;

-- Stops the run if one column has too many overrides besides those that were accepted. A run that is let past accepts them.
-- If the delivered slices are over the percentage, and too small to stop the run, it is judged by all slices together.
CREATE FUNCTION couplet.check_overrides(c couplet.couple_state, options couplet.merge_options, all_slices boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    allowed constant jsonb := c.definition -> 'max_overrides';
    first_run constant boolean := NOT EXISTS (SELECT FROM couplet.slice_state WHERE couple_id = c.id);
    counting constant text := format($sql$(
        SELECT counted.*, coalesce(accepted.rows, 0) AS accepted FROM couplet.couple_%1$s_count_overrides($1, %2$L) counted
        LEFT JOIN couplet.accepted_overrides accepted ON (accepted.couple_id, accepted.slice, accepted.name) = (%1$s, counted.slice, counted.name)) counted$sql$, c.id, all_slices);
    share double precision;
    suspect boolean;
    too_few boolean := false;
    edits record;
    excess record;
BEGIN
    IF couplet.is_unlimited(allowed) OR NOT c.runtime -> 'steps' ? 'count_overrides'
       OR (first_run OR options.skip_local_deletes) AND NOT EXISTS (SELECT FROM pg_temp.couplet_counts WHERE couple_id = c.id AND overridden > 0) THEN
        RETURN;
    END IF;
    share := couplet.sample_share(c.id, options, 'max_overrides', all_slices);
    IF share IS NOT NULL THEN -- A sample stands in for the search, until it passes the limit or shows that half of the accepted overrides have ended.
        EXECUTE format(CASE WHEN all_slices
            THEN 'SELECT true FROM %s GROUP BY name HAVING sum(greatest(edited - accepted, 0)) > $2 * sum(total) / 100'
            ELSE 'SELECT bool_or(edited - accepted * $1 > $2 * CASE WHEN $3 THEN total / 100.0 ELSE $1 END OR accepted * $1 > greatest(40, 2 * edited)) FROM %s'
            END, counting) INTO suspect USING share, (allowed -> 'amount')::numeric, allowed ? 'percent';
        IF suspect IS NOT TRUE THEN
            RETURN;
        END IF;
    END IF;

    FOR edits IN EXECUTE format($sql$
        SELECT name, jsonb_agg(jsonb_build_object('slice', slice, 'rows', greatest(edited - accepted, 0), 'total', total, 'edited', edited)) AS counts,
               100 * sum(greatest(edited - accepted, 0)) / sum(total) AS percent
        FROM %s GROUP BY name HAVING bool_or(edited <> accepted) ORDER BY name$sql$, counting) USING NULL::double precision
    LOOP
        SELECT * INTO excess FROM couplet.find_excess(allowed, edits.counts) WHERE slice IS NULL OR NOT all_slices;
        too_few := too_few OR NOT FOUND AND allowed ? 'percent' AND edits.percent > (allowed -> 'amount')::numeric;
        IF FOUND AND NOT options.force THEN
            PERFORM couplet.raise_guard(c, options, 'max_overrides', edits.name || ' ' || excess.findings,
                format('%s differs from upstream in %s of the %s rows%s in %s, %s, and would no longer be synced there%s',
                       to_json(edits.name), excess.rows, excess.total, couplet.in_slice(excess.slice), c.target, couplet.describe_limit(c, 'max_overrides'),
                       CASE WHEN NOT first_run THEN '; was its data migrated, or the column added again?' END),
                couplet.overrides_hint(c, options, edits.name, first_run), edits.name, excess.slice);
        END IF;
        MERGE INTO couplet.accepted_overrides accepted
        USING jsonb_to_recordset(edits.counts) counted (slice text, edited bigint)
        ON (accepted.couple_id, accepted.slice, accepted.name) = (c.id, counted.slice, edits.name)
        WHEN MATCHED AND counted.edited = 0 THEN DELETE
        WHEN MATCHED AND (counted.edited < accepted.rows OR excess.rows > 0) THEN UPDATE SET rows = counted.edited
        WHEN NOT MATCHED AND counted.edited > 0 AND excess.rows > 0 THEN INSERT VALUES (c.id, counted.slice, edits.name, counted.edited);
    END LOOP;
    IF too_few AND NOT all_slices AND (c.runtime -> 'sliced')::boolean THEN
        PERFORM couplet.check_overrides(c, options, all_slices => true);
    END IF;
END $$;

-- What the stopped run adopted is rolled back, and so cannot be released. A new mapping resets seen_row.
CREATE FUNCTION couplet.overrides_hint(c couplet.couple_state, options couplet.merge_options, name text, first_run boolean) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF first_run THEN
        RETURN 'to take upstream''s values, set adopt: upstream on the couple; to keep the local ones, set adopt: local or ' || couplet.with_flag(options, 'force');
    END IF;
    RETURN format('to take upstream''s values: %s --column %I%s; to keep the local ones: %s', couplet.release_command(c), name,
        CASE WHEN c.seen_row = 0 OR EXISTS (SELECT FROM pg_temp.couplet_counts WHERE couple_id = c.id AND adopted > 0)
             THEN ', or adopt: upstream if the rows or the column are new to the couple' END,
        couplet.with_flag(options, 'force'));
END $$;

-- The share of a couple's rows to sample for max_delete or max_overrides, or NULL to search them all.
-- A loss just over max_delete is expected to show 40 times in the sample. Overrides must be counted and not just found, which takes 100.
CREATE FUNCTION couplet.sample_share(couple integer, options couplet.merge_options, setting text DEFAULT 'max_delete', all_slices boolean DEFAULT false)
RETURNS double precision LANGUAGE plpgsql AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = couple);
    amount constant numeric := c.definition -> setting ->> 'amount';
    deletes constant boolean := setting = 'max_delete';
    -- What a run is let past must be recorded in full, or it would stop the next.
    passing constant boolean := CASE WHEN deletes THEN options.allow_deletes ELSE options.force OR options.approved @> '[{"code": "max_overrides"}]' END;
    smallest_slice bigint;
    share double precision;
BEGIN
    IF options.full OR passing OR amount = 0 THEN
        RETURN NULL;
    ELSIF all_slices THEN
        SELECT sum(known) INTO smallest_slice FROM couplet.slice_state WHERE couple_id = couple;
    ELSIF (c.runtime -> 'sliced')::boolean THEN
        EXECUTE format($sql$
            SELECT min(known) FROM couplet.slice_state
            WHERE couple_id = $1 AND slice::jsonb IN (SELECT to_jsonb(delivered) - '_couplet_rows' FROM pg_temp.couplet_slices_%s delivered)$sql$, c.table_id)
        INTO smallest_slice USING couple;
    ELSE
        SELECT min(known) INTO smallest_slice FROM couplet.slice_state WHERE couple_id = couple;
    END IF;
    share := CASE WHEN deletes THEN 40 ELSE 100 END / CASE WHEN c.definition -> setting ? 'percent' THEN smallest_slice * amount / 100 ELSE amount END;
    -- Past a tenth of the rows, the whole search costs less.
    RETURN CASE WHEN couplet.exceeds('sample_local_deletes', CASE WHEN share < 0.1 THEN smallest_slice ELSE least(smallest_slice, 2000) END, 2000)
                THEN least(share, 1) END;
END $$;
