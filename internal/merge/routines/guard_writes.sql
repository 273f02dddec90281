-- The guards on a plan, before it is applied.

CREATE FUNCTION couplet.guard_writes(c couplet.couple_state, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    hint constant text := 'check the delivery or, if it is right, ' || couplet.with_flag(options, 'force');
BEGIN
    IF NOT (options.force OR options.release) THEN
        PERFORM couplet.check_blanks(c, options, hint);
        PERFORM couplet.check_limit(c, options, 'max_update', 'cells', 'max_update', 'this delivery would change %5$s in %1$s of the %2$s rows%3$s, %4$s', hint, allowed)
        FROM jsonb_array_elements(c.definition -> 'column_limits') allowed;
        PERFORM couplet.check_limit(c, options, 'max_update', 'updated', 'max_update', 'this delivery would update %s of the %s rows%s, %s', hint);
        PERFORM couplet.check_limit(c, options, 'max_insert', 'inserted', 'max_insert', 'this delivery would add %s to the %s rows%s, %s', hint);
    END IF;
    IF options.release OR EXISTS (SELECT FROM pg_temp.couplet_counts WHERE couple_id = c.id AND overridden > 0) THEN
        PERFORM couplet.run_step(c, 'update_accepted', options);
    END IF;
END $$;

-- Stops the run if it would empty one column in too many of the rows that had a value there.
CREATE FUNCTION couplet.check_blanks(c couplet.couple_state, options couplet.merge_options, hint text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    allowed constant jsonb := c.definition -> 'max_blank';
    always_allowed constant bigint := couplet.rows_allowed(allowed, 0);
    enough_rows boolean;
    emptied record;
    counts jsonb;
    excess record;
BEGIN
    IF couplet.is_unlimited(allowed) OR options.first_load OR NOT c.runtime -> 'steps' ? 'emptied_cells' THEN
        RETURN;
    END IF;
    -- A small run is spared the planning of the next query.
    EXECUTE format('SELECT EXISTS (SELECT FROM pg_temp.couplet_plan_%s WHERE row_xmin IS NOT NULL OFFSET $1)', c.id) INTO enough_rows USING always_allowed;
    IF NOT enough_rows THEN
        RETURN;
    END IF;
    FOR emptied IN EXECUTE format($sql$
        SELECT name, sum(rows) AS rows, jsonb_object_agg(slice, rows) AS by_slice
        FROM (SELECT name, slice, count(*) AS rows FROM couplet.couple_%s_emptied_cells() GROUP BY name, slice) counted
        GROUP BY name HAVING sum(rows) > $1 ORDER BY name$sql$, c.id) USING always_allowed
    LOOP
        -- Without slices, counting ends once enough rows have kept their value.
        EXECUTE format($sql$
            SELECT jsonb_agg(jsonb_build_object('slice', slice, 'rows', coalesce(rows::bigint, 0), 'total', coalesce(rows::bigint, 0) + coalesce(kept, 0)))
            FROM jsonb_each_text($1) emptied (slice, rows)
            FULL JOIN (SELECT slice, count(*) AS kept FROM (SELECT slice FROM couplet.couple_%s_kept_cells($2) LIMIT $3) cells GROUP BY slice) kept USING (slice)
            $sql$, c.id)
        INTO counts USING emptied.by_slice, emptied.name,
            CASE WHEN allowed ? 'percent' AND NOT c.layout ? 'scope' THEN ceil(emptied.rows * 100 / nullif((allowed -> 'amount')::numeric, 0))::bigint END;
        FOR excess IN SELECT * FROM couplet.find_excess(allowed, counts) LOOP
            PERFORM couplet.raise_guard(c, options, 'max_blank', emptied.name || ' ' || excess.findings,
                format('this delivery would empty %s in %s of the %s rows%s in %s that had a value there, %s',
                       to_json(emptied.name), excess.rows, excess.total, couplet.in_slice(excess.slice), c.target, couplet.describe_limit(c, 'max_blank')),
                hint, emptied.name, excess.slice);
        END LOOP;
    END LOOP;
END $$;
