-- What becomes of planned rows that the target refuses, or does not take. A search raises CP006, which undoes its writes.
-- The error's detail is a JSON array with an object for each row: its identity as text, and the fields of the target's error.

-- The planned rows of one turn, as a condition.
CREATE FUNCTION couplet.in_turn(c couplet.couple_state, turn integer) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN c.runtime -> 'steps' ? 'apply_in_turns' THEN format($sql$turn = %s AND (action IN ('insert', 'update') OR written)$sql$, turn)
                ELSE $sql$action IN ('insert', 'update')$sql$ END
$$;

-- Writes in parts a turn that failed as a whole. It returns only if it has written every row, in an order that works.
CREATE FUNCTION couplet.write_turn_in_parts(
    couple integer, options couplet.merge_options, turn integer, updates bigint, inserts bigint, state text, message text, context text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = couple);
    rows tid[];
    result record;
    refusals text;
BEGIN
    EXECUTE format('SELECT array_agg(ctid ORDER BY ctid) FROM pg_temp.couplet_plan_%s WHERE %s', couple, couplet.in_turn(c, turn)) INTO rows;
    result := couplet.write_in_parts(format('SELECT couplet.couple_%s_apply($1, %s, %s, %s, $2[1], $2[cardinality($2)])', couple, turn, updates, inserts),
                                     options, rows, ARRAY[c], state, message, context);
    IF result.errors = '{}' THEN
        IF result.written >= updates + inserts THEN
            RETURN;
        ELSIF options.attempt = 1 THEN
            RAISE serialization_failure USING MESSAGE = 'a row changed, or was locked, after the run had planned it';
        END IF;
        PERFORM couplet.find_skipped_rows(couple, turn, updates + inserts - result.written);
        result.errors := result.first_errors; -- One part's trigger changed a row of another, so the order is of no use.
    END IF;
    EXECUTE format($sql$
        SELECT jsonb_agg(error || jsonb_build_object('identity', ROW(%s)::text))
        FROM unnest($1) error JOIN pg_temp.couplet_plan_%s plan ON plan.ctid = (error ->> 'row')::tid$sql$,
        couplet.identity_list(c), couple) INTO refusals USING result.errors;
    IF refusals IS NULL THEN
        PERFORM couplet.fail(couple, format('%s refuses the rows together, and none by itself: %s', c.target, message), 'deliver fewer changes at once', 'CP004');
    END IF;
    RAISE USING ERRCODE = 'CP006', MESSAGE = 'the target refuses some rows', DETAIL = refusals;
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
    listing constant boolean := couplet.is_listing();
    refused record;
    rows tid[];
    reasons text[];
    counted boolean;
    column_name text;
    value text;
BEGIN
    FOR refused IN EXECUTE format($sql$
        SELECT listed.ctid, listed.action, listed.waited, listed.source_row::text, (SELECT %s FROM (SELECT listed.*) plan) AS handle, refusal.error,
               array_remove(ARRAY[%s]::text[], NULL) AS overridden, target.xmin IS NOT NULL AND %s IS NOT NULL AS has_local_data,
               %s AS untouched
        FROM jsonb_array_elements($1) refusal (error)
        JOIN %s listed ON ROW(%s)::text = refusal.error ->> 'identity' LEFT JOIN %s target ON %s ORDER BY listed.source_row, listed.ctid$sql$,
        c.runtime ->> 'plan_handle',
        (SELECT string_agg(format($sql$CASE WHEN listed.%s IN ('override', 'blocked', 'yield')%s THEN %L END$sql$,
                                  cell ->> 'verdict', ' OR (listed.' || (cell ->> 'parts') || ').overridden', cell ->> 'column'), ', ')
         FROM jsonb_array_elements(c.runtime -> 'cells') cell),
        coalesce(couplet.local_data(c), 'NULL::text'), couplet.untouched_cells(c), plan, couplet.identity_list(c), c.target, c.runtime ->> 'locates_listed') USING refusals
    LOOP
        rows := array_append(rows, refused.ctid);
        IF NOT refused.error ? 'state' THEN
            reasons := array_append(reasons, 'a trigger or a rule skipped the write');
            CONTINUE;
        ELSIF departed OR options.release OR couplet.is_local_fault(c, refused.error, refused.action, refused.overridden, refused.untouched, refused.has_local_data)
              OR listing AND couplet.may_follow_from_bad_row(c, options, refused.error) THEN
            reasons := array_append(reasons, format('%s refuses it: %s', c.target, refused.error ->> 'message'));
            CONTINUE;
        END IF;
        column_name := couplet.refused_column(c, refused.error);
        counted := stream_table.load = 'snapshot' OR NOT refused.waited; -- An increment is not blamed for an earlier one's rows.
        allowed := allowed - counted::integer;
        IF stream_table.max_rejects = 0 OR (CASE WHEN listing THEN counted ELSE allowed < 0 END) THEN
            EXECUTE format('SELECT %s FROM %s WHERE ctid = $1', coalesce('couplet.show_value(' || (c.runtime -> 'copied' ->> column_name) || '::text)', 'NULL::text'), plan)
            INTO value USING refused.ctid;
            PERFORM couplet.refuse(c.id, 'refused_row',
                format('%s refuses %sthe row with %s: %s', c.target, value || ' in ' || to_json(column_name)::text || ' of ', refused.handle, refused.error ->> 'message')
                || CASE WHEN stream_table.max_rejects > 0 AND NOT listing THEN format('; that is one bad row more than max_rejects (%s)', stream_table.max_rejects) ELSE '' END,
                coalesce(nullif(refused.error ->> 'hint', ''), CASE WHEN refused.error ->> 'state' IN ('23503', '23P01') THEN nullif(refused.error ->> 'detail', '') END,
                         CASE WHEN refused.error ->> 'column_name' <> '' AND column_name IS NULL THEN 'sync that column, or give it a value under on_insert' END),
                ARRAY[refused.source_row], column_name, refused.error ->> 'constraint_name');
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

-- An expression that names the cells of the row target which no couple syncs, and which are known to be as Couplet left them.
-- A NULL is no local data, but it is an edit where an insert leaves a value.
CREATE FUNCTION couplet.untouched_cells(c couplet.couple_state) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('array_remove(ARRAY[%s]::text[], NULL)', string_agg(format('CASE WHEN NOT (%s) AND (num_nonnulls(%s) > 0 OR %L) THEN %L END', is_local, cell,
        NOT atthasdef AND NOT coalesce(c.definition -> 'on_insert' @> jsonb_build_array(jsonb_build_object('column', name)), false), name), ', '))
    FROM couplet.local_columns(c) JOIN pg_attribute ON attrelid = rel AND attname = name
    WHERE NOT EXISTS (SELECT FROM unnest(couplet.couples_of(c.target)) other WHERE other.runtime -> 'synced' ? local_columns.name)
$$;

-- Whether the target refuses a row because of something that upstream did not give it.
CREATE FUNCTION couplet.is_local_fault(c couplet.couple_state, error jsonb, action couplet.action, overridden text[], untouched text[], has_local_data boolean)
RETURNS boolean LANGUAGE sql STABLE AS $$
    WITH violated AS ( -- The columns that the refusal is about, and whether it is about this row alone.
        SELECT conrelid AS rel, unnest(conkey) AS number, contype = 'c' AS alone FROM pg_constraint
        WHERE conname = error ->> 'constraint_name' AND conrelid = ANY (couplet.table_and_descendants(c.target))
        UNION ALL -- A row that fits no partition violates a check with no name. The columns of a partition key depend on their table.
        SELECT objid, objsubid, true FROM pg_depend
        WHERE error ->> 'state' = '23514' AND error ->> 'constraint_name' = '' AND NOT (error -> 'in_trigger')::boolean
          AND classid = 'pg_class'::regclass AND refobjid = objid AND deptype = 'i'
          AND objid = ANY (couplet.table_and_descendants(c.target) || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(c.target))))
    SELECT CASE
        -- The plan's checks have already found each value that upstream gives twice.
        WHEN error ->> 'state' = '23505' THEN true
        WHEN action <> 'update' THEN false
        WHEN EXISTS (TABLE violated) THEN EXISTS (
            SELECT FROM violated JOIN pg_attribute ON attrelid = rel AND attnum = number
            WHERE attname = ANY (overridden) OR CASE WHEN attgenerated <> '' THEN overridden <> '{}' OR has_local_data
                                                     ELSE NOT c.runtime -> 'synced' ? attname AND NOT (alone AND attname = ANY (untouched)) END)
        WHEN error ->> 'state' IN ('23503', '23001') THEN true -- A row of another table refers to the old value.
        WHEN error ->> 'type_name' <> '' OR c.runtime -> 'synced' ? (error ->> 'column_name') THEN false
        WHEN error ->> 'state' = '22P02' AND NOT (error -> 'in_trigger')::boolean AND c.runtime @? '$.cells[*].to_column' THEN false -- It is not a label.
        -- A trigger does not say what it read, which may be any table of the application.
        ELSE (error -> 'in_trigger')::boolean OR overridden <> '{}' OR has_local_data END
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
