-- A statement over many rows does not say which of them the target refuses, so they are written again in parts.

-- Whether an error is the target's refusal of a row, given its SQLSTATE and PG_EXCEPTION_CONTEXT. Any other is about the server or the run.
-- Classes 22, 23 and 54 are values, constraints and limits; P0 and 38 are procedural code. A RAISE counts whatever its code,
-- unless that asks for another attempt or is Couplet's own. Handlers must catch OTHERS OR assert_failure.
CREATE FUNCTION couplet.is_refusal(state text, context text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT left(state, 2) IN ('22', '23', '54', 'P0', '38')
        OR split_part(context, E'\n', 1) ~ 'PL/pgSQL.*\mRAISE\M' AND left(state, 2) NOT IN ('40', 'CP') AND state <> '55P03'
$$;

-- Whether an error arose in the PL/pgSQL function of a row trigger or, if not for_each_row, of a statement trigger.
CREATE FUNCTION couplet.arose_in_trigger(context text, for_each_row boolean) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
        SELECT FROM pg_proc, unnest('{" ",.}'::text[]) separator
        WHERE oid IN (SELECT tgfoid FROM pg_trigger WHERE NOT tgisinternal AND (tgtype & 1 = 1) = for_each_row)
          AND strpos(context, separator || quote_ident(proname) || '()') > 0)
$$;

-- Follows a write of some rows that failed with the given error. The statement takes the options, a part of the rows and the couples,
-- and returns how many it wrote. A part of several rows is a range of the list.
-- The result has the errors of the rows that fail in any order, each with its row, and the errors of those that failed at first.
-- What succeeded stays written, so the caller must raise if errors has any.
CREATE FUNCTION couplet.write_in_parts(
    statement text, options couplet.merge_options, rows tid[], couples couplet.couple_state[], state text, message text, context text,
    OUT errors jsonb[], OUT first_errors jsonb[], OUT written bigint)
LANGUAGE plpgsql AS $$
DECLARE
    untried tid[] := rows;
    pass integer := 0;
    failed tid[];
    alike bigint;
    error record;
    first integer;
    size integer;
    part_written bigint;
BEGIN
    written := 0;
    LOOP
        pass := pass + 1;
        SELECT '{}', '{}', 0, 1, 1 INTO failed, errors, alike, first, size;
        -- A unique value makes no bad row, so stopping early would gain nothing.
        WHILE first <= cardinality(rows) AND (alike < options.most_refusals OR pass > 1 OR state = '23505') LOOP
            size := least(size, cardinality(rows) - first + 1);
            BEGIN
                EXECUTE statement INTO part_written USING options, rows[first:first + size - 1], couples;
                written := written + part_written;
                first := first + size;
                size := CASE WHEN pass = 1 THEN size * 2 ELSE 1 END;
            EXCEPTION WHEN OTHERS OR assert_failure THEN
                SELECT '' AS detail, '' AS hint, '' AS column_name, '' AS constraint_name, '' AS type_name, '' AS context INTO error;
                GET STACKED DIAGNOSTICS error.detail = PG_EXCEPTION_DETAIL, error.hint = PG_EXCEPTION_HINT, error.column_name = COLUMN_NAME,
                    error.constraint_name = CONSTRAINT_NAME, error.type_name = PG_DATATYPE_NAME, error.context = PG_EXCEPTION_CONTEXT;
                IF NOT couplet.is_refusal(SQLSTATE, error.context) THEN
                    RAISE;
                ELSIF size > 1 THEN
                    size := size / 2;
                    CONTINUE;
                END IF;
                failed := array_append(failed, rows[first]);
                errors := array_append(errors, to_jsonb(error) - 'context' || jsonb_build_object(
                    'row', rows[first], 'state', SQLSTATE, 'message', SQLERRM,
                    'in_trigger', couplet.arose_in_trigger(error.context, for_each_row => true)));
                alike := alike + (SQLSTATE = state)::integer;
                first := first + 1;
            END;
        END LOOP;
        IF pass = 1 THEN
            untried := rows[first:];
            first_errors := coalesce(first_errors, '{}') || errors;
        END IF;
        IF failed = '{}' AND untried <> '{}' THEN
            SELECT untried, 0 INTO rows, pass;
            CONTINUE;
        END IF;
        -- A row may have needed a later one, so those that failed are tried again, last first, for as long as that helps.
        -- A long chain of unique values would take a pass for every few rows, so its rest is left to wait.
        EXIT WHEN cardinality(failed) IN (0, cardinality(rows)) OR state = '23505' AND pass = 20;
        rows := ARRAY(SELECT failed[n] FROM generate_subscripts(failed, 1, true) n);
    END LOOP;
    IF alike > 0 THEN -- Another error may come only from writing the rows apart.
        errors := ARRAY(SELECT one FROM unnest(errors) one WHERE one ->> 'state' = state);
    ELSIF errors = '{}' AND couplet.arose_in_trigger(context, for_each_row => false) THEN -- It may be there to stop mass changes.
        PERFORM couplet.fail(CASE WHEN cardinality(couples) = 1 THEN (couples[1]).id END,
            'a statement trigger refuses the rows together, though it takes them a few at a time: ' || message,
            'change the trigger, or deliver fewer changes at once', 'CP004');
    END IF;
END $$;
