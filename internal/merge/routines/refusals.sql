-- What becomes of planned rows that the target refuses, or does not take. A search raises CP006, which undoes its writes.
-- The error's detail is a JSON array with an object for each row: its identity as text, and the fields of the target's error.

-- The planned rows of one turn, as a condition.
CREATE FUNCTION couplet.in_turn(c couplet.couple_state, turn integer) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN c.runtime -> 'steps' ? 'apply_in_turns' THEN format($sql$turn = %s AND (action IN ('insert', 'update') OR written)$sql$, turn)
                ELSE $sql$action IN ('insert', 'update')$sql$ END
$$;

-- Writes a turn in parts, to find the rows that fail with the same SQLSTATE as the whole did. It returns if there are none.
CREATE FUNCTION couplet.find_refused_rows(couple integer, options couplet.merge_options, turn integer, updates bigint, inserts bigint, state text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = couple);
    write constant text := format('SELECT couplet.couple_%s_apply($1, $2, $3, $4, $5, $6)', couple);
    rows tid[];
    failed tid[];
    errors jsonb[];
    error record;
    first integer;
    size integer;
    first_pass boolean := true;
    refusals text;
BEGIN
    EXECUTE format('SELECT array_agg(ctid ORDER BY ctid) FROM pg_temp.couplet_plan_%s WHERE %s', couple, couplet.in_turn(c, turn)) INTO rows;
    LOOP
        SELECT '{}', '{}', 1, 1 INTO failed, errors, first, size;
        WHILE first <= cardinality(rows) AND cardinality(failed) < options.most_refusals LOOP
            size := least(size, cardinality(rows) - first + 1);
            BEGIN
                EXECUTE write USING options, turn, updates, inserts, rows[first], rows[first + size - 1];
                first := first + size;
                size := CASE WHEN first_pass THEN size * 2 ELSE 1 END;
            EXCEPTION WHEN data_exception OR integrity_constraint_violation OR plpgsql_error OR program_limit_exceeded THEN
                IF size > 1 THEN
                    size := size / 2;
                    CONTINUE;
                ELSIF SQLSTATE = state THEN -- Another error may come only from writing the rows apart.
                    SELECT '' AS detail, '' AS hint, '' AS column_name, '' AS constraint_name, '' AS type_name INTO error;
                    GET STACKED DIAGNOSTICS error.detail = PG_EXCEPTION_DETAIL, error.hint = PG_EXCEPTION_HINT,
                        error.column_name = COLUMN_NAME, error.constraint_name = CONSTRAINT_NAME, error.type_name = PG_DATATYPE_NAME;
                    failed := array_append(failed, rows[first]);
                    errors := array_append(errors, to_jsonb(error) || jsonb_build_object('state', state, 'message', SQLERRM));
                END IF;
                first := first + 1;
            END;
        END LOOP;
        -- A row may have needed a later one, so those that failed are tried again, one by one, for as long as that helps.
        EXIT WHEN cardinality(failed) IN (0, cardinality(rows)) OR state NOT IN ('23505', '23503', '23P01');
        rows := failed;
        first_pass := false;
    END LOOP;
    EXECUTE format($sql$
        SELECT jsonb_agg(failed.error || jsonb_build_object('identity', ROW(%s)::text))
        FROM unnest($1, $2) failed (plan_ctid, error) JOIN pg_temp.couplet_plan_%s plan ON plan.ctid = failed.plan_ctid$sql$,
        couplet.identity_list(c), couple) INTO refusals USING failed, errors;
    IF refusals IS NOT NULL THEN
        RAISE USING ERRCODE = 'CP006', MESSAGE = 'the target refuses some rows', DETAIL = refusals;
    END IF;
END $$;

-- Finds the rows of a turn that a trigger or a rule left unwritten. It returns if there are none, as when they went to another table of the target,
-- or if more are missing than were skipped, since then a trigger changed a handle.
CREATE FUNCTION couplet.find_skipped_rows(couple integer, turn integer, skipped bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = couple);
    refusals jsonb;
BEGIN
    EXECUTE format($sql$
        SELECT jsonb_agg(jsonb_build_object('identity', listed.identity))
        FROM (SELECT *, ROW(%s)::text AS identity FROM pg_temp.couplet_plan_%s WHERE %s) listed LEFT JOIN %s target ON %s
        WHERE CASE WHEN listed.row_xmin IS NULL THEN target.xmin IS NULL ELSE target.xmin = listed.row_xmin AND target.ctid = listed.row_ctid END$sql$,
        couplet.identity_list(c), couple, couplet.in_turn(c, turn), c.target, c.runtime ->> 'locates_listed') INTO refusals;
    IF jsonb_array_length(refusals) <= skipped THEN
        RAISE USING ERRCODE = 'CP006', MESSAGE = 'the target did not take some rows', DETAIL = refusals;
    END IF;
END $$;

-- Takes refused rows out of a couple's plan. One that local state keeps out waits. Any other is a bad row, which fails the run unless max_rejects allows it.
CREATE FUNCTION couplet.set_aside(c couplet.couple_state, options couplet.merge_options, refusals jsonb, departed boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    plan constant regclass := 'pg_temp.couplet_plan_' || c.id;
    stream_table constant couplet.table_state := (SELECT t FROM couplet.table_state t WHERE id = c.table_id);
    allowed bigint := stream_table.max_rejects
        - (SELECT count(*) FROM couplet.rejected_rows WHERE table_id = c.table_id AND rejected_at = now())
        - (SELECT count(*) FROM couplet.refused_rows JOIN couplet.couple_state other ON other.id = couple_id WHERE other.table_id = c.table_id AND counted);
    refused record;
    rows tid[];
    reasons text[];
    counted boolean;
    column_name text;
    value text;
BEGIN
    FOR refused IN EXECUTE format($sql$
        SELECT listed.ctid, listed.action, listed.waited, listed.source_row::text, (SELECT %s FROM (SELECT listed.*) plan) AS handle, refusal.error,
               array_remove(ARRAY[%s]::text[], NULL) AS overridden, target.xmin IS NOT NULL AND %s IS NOT NULL AS has_local_data
        FROM jsonb_array_elements($1) refusal (error)
        JOIN %s listed ON ROW(%s)::text = refusal.error ->> 'identity' LEFT JOIN %s target ON %s ORDER BY listed.source_row, listed.ctid$sql$,
        c.runtime ->> 'plan_handle',
        (SELECT string_agg(format($sql$CASE WHEN listed.%s IN ('override', 'blocked', 'yield') THEN %L END$sql$, cell ->> 'verdict', cell ->> 'column'), ', ')
         FROM jsonb_array_elements(c.runtime -> 'cells') cell),
        coalesce(couplet.local_data(c), 'NULL::text'), plan, couplet.identity_list(c), c.target, c.runtime ->> 'locates_listed') USING refusals
    LOOP
        rows := array_append(rows, refused.ctid);
        IF NOT refused.error ? 'state' THEN
            reasons := array_append(reasons, 'a trigger or a rule skipped the write');
            CONTINUE;
        ELSIF departed OR options.release OR couplet.is_local_fault(c, refused.error, refused.action, refused.overridden, refused.has_local_data) THEN
            reasons := array_append(reasons, format('%s refuses it: %s', c.target, refused.error ->> 'message'));
            CONTINUE;
        END IF;
        column_name := couplet.refused_column(c, refused.error);
        counted := stream_table.load = 'snapshot' OR NOT refused.waited; -- An increment is not blamed for an earlier one's rows.
        allowed := allowed - counted::integer;
        IF allowed < 0 OR stream_table.max_rejects = 0 THEN
            EXECUTE format('SELECT %s FROM %s WHERE ctid = $1', coalesce('couplet.show_value(' || (c.runtime -> 'copied' ->> column_name) || '::text)', 'NULL::text'), plan)
            INTO value USING refused.ctid;
            PERFORM couplet.refuse(c.id, 'refused_row',
                format('%s refuses %sthe row with %s: %s', c.target, value || ' in ' || to_json(column_name)::text || ' of ', refused.handle, refused.error ->> 'message')
                || CASE WHEN stream_table.max_rejects > 0 THEN format('; that is one bad row more than max_rejects (%s)', stream_table.max_rejects) ELSE '' END,
                coalesce(nullif(refused.error ->> 'hint', ''), CASE WHEN refused.error ->> 'state' IN ('23503', '23P01') THEN nullif(refused.error ->> 'detail', '') END,
                         CASE WHEN refused.error ->> 'column_name' <> '' AND column_name IS NULL THEN 'sync that column, or give it a value under on_insert' END),
                ARRAY[refused.source_row], column_name);
        END IF;
        reasons := array_append(reasons, 'rejected: ' || (refused.error ->> 'message'));
        INSERT INTO couplet.refused_rows (couple_id, counted, source_row, "column", reason, handle)
        VALUES (c.id, counted, refused.source_row, column_name, format('%s refuses it: %s', c.target, refused.error ->> 'message'), refused.handle);
    END LOOP;
    IF rows IS NULL THEN
        PERFORM couplet.fail(c.id, format('%s refuses a row: %s', c.target, refusals #>> '{0,message}'), 'correct the delivery', 'CP004');
    END IF;
    EXECUTE format($sql$UPDATE %s plan SET action = 'wait', reason = refused.reason FROM unnest($1, $2) refused (plan_ctid, reason) WHERE plan.ctid = refused.plan_ctid$sql$, plan)
    USING rows, reasons;
END $$;

-- Whether the target refuses a row because of something that upstream did not give it.
CREATE FUNCTION couplet.is_local_fault(c couplet.couple_state, error jsonb, action couplet.action, overridden text[], has_local_data boolean)
RETURNS boolean LANGUAGE sql STABLE AS $$
    WITH violated AS (SELECT * FROM pg_constraint WHERE conname = error ->> 'constraint_name' AND conrelid = ANY (couplet.table_and_descendants(c.target)))
    SELECT CASE
        -- The plan's checks have already found each value that upstream gives twice.
        WHEN error ->> 'state' = '23505' THEN true
        WHEN action <> 'update' THEN false
        WHEN EXISTS (TABLE violated) THEN EXISTS (
            SELECT FROM violated JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
            WHERE attname = ANY (overridden) OR CASE WHEN attgenerated = '' THEN NOT c.runtime -> 'synced' ? attname ELSE overridden <> '{}' OR has_local_data END)
        WHEN error ->> 'state' IN ('23503', '23001') THEN true -- A row of another table refers to the old value.
        WHEN error ->> 'type_name' <> '' OR c.runtime -> 'synced' ? (error ->> 'column_name') THEN false
        ELSE overridden <> '{}' OR has_local_data END -- A trigger does not say what it read.
$$;

-- The written column that an error of the target is about, or NULL.
CREATE FUNCTION couplet.refused_column(c couplet.couple_state, error jsonb) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT attname FROM pg_attribute
    WHERE attrelid = c.target AND c.runtime -> 'written' ? attname
      AND (attname = error ->> 'column_name' OR (SELECT typname FROM pg_type WHERE oid = atttypid) = error ->> 'type_name'
           OR error ->> 'state' = '22001' AND attndims > 0 AND atttypmod > 0
           OR EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.target AND conname = error ->> 'constraint_name' AND attnum = ANY (conkey)))
    ORDER BY attnum DESC LIMIT 1
$$;
