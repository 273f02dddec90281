-- What all guards share. The files guard_*.sql have those of a couple.

-- Stops the run, unless the guard was approved for the same findings. A preview lists the guard instead.
-- The code is one of package failure's, and c is NULL for one on the whole stream. A guard on one column names it, so that its cells are shown.
CREATE FUNCTION couplet.raise_guard(
    c couplet.couple_state, options couplet.merge_options, code text, findings text, message text, hint text,
    column_name text DEFAULT NULL, slice text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    guard constant jsonb := jsonb_build_object('code', code, 'couple', coalesce(c.name, ''), 'digest', md5(findings));
BEGIN
    message := couplet.prefix(c.id) || message;
    IF options.approved @> jsonb_build_array(guard) OR couplet.is_listing() THEN
        RETURN;
    ELSIF options.preview THEN
        INSERT INTO pg_temp.couplet_listed (couple_id, action, reason) VALUES (c.id, 'guard', message || E'\n' || hint);
        RETURN;
    ELSIF options.from_sql THEN
        RAISE USING ERRCODE = 'CP002', MESSAGE = message, HINT = hint;
    ELSIF code NOT IN ('assert', 'undone_delivery') THEN
        DELETE FROM pg_temp.couplet_listed;
        PERFORM couplet.list_affected_rows(c, options, code, column_name, slice, 100);
    END IF;
    -- Only the error outlives the rollback.
    RAISE USING ERRCODE = 'CP002', MESSAGE = message, HINT = hint, DETAIL = guard || jsonb_build_object('changes', coalesce(couplet.sample(), '[]'));
END $$;

CREATE FUNCTION couplet.list_affected_rows(c couplet.couple_state, options couplet.merge_options, code text, column_name text, slice text, most bigint)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF code IN ('max_insert', 'max_update') THEN
        PERFORM couplet.list_changes(c, options, ARRAY[substr(code, length('max_') + 1)], most, column_name);
    ELSIF code = 'max_blank' THEN
        EXECUTE format($sql$
            INSERT INTO pg_temp.couplet_listed (couple_id, action, handle, cells)
            SELECT $1, 'update', handle, ARRAY[[name, before, after]] FROM couplet.couple_%s_emptied_cells()
            WHERE name = $3 AND slice = coalesce($4, slice) ORDER BY handle LIMIT $2$sql$, c.id) USING c.id, most, column_name, slice;
    ELSIF code = 'max_overrides' THEN
        EXECUTE format($sql$
            INSERT INTO pg_temp.couplet_listed (couple_id, action, handle, cells)
            SELECT $1, 'override', handle, ARRAY[["column", local, upstream]] FROM couplet.couple_%s_differences($4, NULL)
            WHERE "column" = $3 LIMIT $2$sql$, c.id) USING c.id, most, column_name, nullif(slice, '{}')::jsonb;
    ELSIF code = 'respelled_handle' THEN
        EXECUTE format($sql$
            INSERT INTO pg_temp.couplet_listed (couple_id, action, handle, reason)
            SELECT $1, 'leave', handle, 'arrives as ' || arriving FROM couplet.couple_%s_respelled() ORDER BY handle LIMIT $2$sql$, c.id) USING c.id, most;
    ELSIF code IN ('max_local_delete', 'emptied_target') THEN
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
            couplet.row_cells(c.target, couplet.cell_columns(c)), c.target,
            (SELECT string_agg(format('target.%I', name), ', ') FROM jsonb_array_elements_text(c.definition -> 'handle') name)) USING c.id, most;
    END IF;
END $$;

-- How to give a flag, in the words of the caller's interface.
CREATE FUNCTION couplet.with_flag(options couplet.merge_options, flag text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN options.from_sql THEN 'pass ' || flag || ' => true' ELSE 'run again with --' || replace(flag, '_', '-') END
$$;

-- A limit is {amount, percent}. A definition that an earlier release stored may lack one.
CREATE FUNCTION couplet.is_unlimited(allowed jsonb) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT allowed IS NULL OR allowed ? 'percent' AND (allowed -> 'amount')::numeric >= 100 $$;

-- The most rows that a limit allows, out of some number.
CREATE FUNCTION couplet.rows_allowed(allowed jsonb, total numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN allowed ? 'percent' THEN greatest(10, total * (allowed -> 'amount')::numeric / 100) ELSE (allowed -> 'amount')::numeric END
$$;

CREATE FUNCTION couplet.describe_limit(c couplet.couple_state, setting text, column_limit jsonb DEFAULT NULL) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('more than %s (%s%s)', setting, allowed ->> 'amount', CASE WHEN allowed ? 'percent' THEN '%' END)
    FROM coalesce(column_limit, c.definition -> setting) allowed
$$;

-- Where the counts of one column pass a limit, if they do. They are a list of {slice, rows, total}.
-- A percentage also applies to the slices together, which has the slice NULL, since each may be too small for it.
CREATE FUNCTION couplet.find_excess(allowed jsonb, counts jsonb) RETURNS TABLE (slice text, rows numeric, total numeric, findings text)
LANGUAGE sql STABLE AS $$
    WITH counted AS (SELECT * FROM jsonb_to_recordset(counts) counted (slice text, rows bigint, total bigint))
    SELECT slice, sum(rows), sum(total), (SELECT string_agg(slice || rows, ' ' ORDER BY slice) FROM counted WHERE rows > 0)
    FROM counted GROUP BY ROLLUP (slice)
    HAVING (slice IS NOT NULL OR allowed ? 'percent') AND sum(rows) > couplet.rows_allowed(allowed, sum(total))
    ORDER BY slice NULLS FIRST LIMIT 1
$$;

-- Raises a guard if a count passes one of the couple's limits in any slice.
-- The message is a format, whose arguments are the count, the slice's rows, the slice and the target, the limit, and the column.
-- A config.ColumnLimit takes the place of the couple's setting.
CREATE FUNCTION couplet.check_limit(
    c couplet.couple_state, options couplet.merge_options, code text, counter text, setting text, message text, hint text, column_limit jsonb DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    allowed constant jsonb := coalesce(column_limit, c.definition -> setting);
    limited_column constant text := column_limit ->> 'column';
    excess record;
BEGIN
    IF allowed IS NULL OR setting = 'max_delete' AND couplet.is_unlimited(allowed) THEN
        RETURN;
    END IF;
    SELECT counted.slice, counted.rows, coalesce(stored.known, 0) AS known,
           string_agg(counted.rows || '/' || coalesce(stored.known, 0), ' ') OVER (ORDER BY counted.slice ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS findings
    INTO excess
    FROM (SELECT slice, sum((to_jsonb(counts) ->> counter)::bigint) AS rows FROM pg_temp.couplet_counts counts
          WHERE couple_id = c.id AND column_name IS NOT DISTINCT FROM limited_column GROUP BY slice) counted
    LEFT JOIN couplet.slice_state stored ON stored.couple_id = c.id AND stored.slice = counted.slice
    -- A percentage has no meaning for a slice that is new.
    WHERE counted.rows > couplet.rows_allowed(allowed, stored.known) AND (stored.known IS NOT NULL OR NOT allowed ? 'percent')
    ORDER BY counted.slice LIMIT 1;
    IF FOUND THEN
        PERFORM couplet.raise_guard(c, options, code, concat_ws(' ', limited_column, excess.findings),
            format(message, excess.rows, excess.known, couplet.in_slice(excess.slice) || ' in ' || c.target::text,
                   couplet.describe_limit(c, setting, column_limit), to_json(limited_column)), hint, limited_column);
    END IF;
END $$;

CREATE FUNCTION couplet.in_slice(slice text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT coalesce(' for ' || couplet.show(array_agg(key), array_agg(value)), '') FROM jsonb_each_text(slice::jsonb)
$$;
