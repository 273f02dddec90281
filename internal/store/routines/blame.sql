-- A statement over many rows does not say which one failed. These find it by halving, after the fact.

-- The lowest position in [0, size) at which a statement over the positions [$1, $2) fails, with the error.
-- What the statement does in the ranges that succeed stays done, so the caller must raise.
CREATE OR REPLACE FUNCTION couplet.first_failure(
    statement text, size bigint, OUT failed_at bigint, OUT message text, OUT detail text, OUT hint text,
    OUT column_name text, OUT constraint_name text, OUT type_name text)
LANGUAGE plpgsql AS $$
DECLARE
    low bigint := 0;
    high bigint := size;
    middle bigint;
BEGIN
    WHILE low < high LOOP
        middle := greatest((low + high) / 2, low + 1);
        BEGIN
            EXECUTE statement USING low, middle;
            low := middle;
        EXCEPTION WHEN OTHERS THEN
            high := middle;
            IF middle = low + 1 THEN
                failed_at := low;
                GET STACKED DIAGNOSTICS message = MESSAGE_TEXT, detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT,
                    column_name = COLUMN_NAME, constraint_name = CONSTRAINT_NAME, type_name = PG_DATATYPE_NAME;
                RETURN;
            END IF;
        END;
    END LOOP;
END $$;

-- What a query selects, or NULL if that fails too.
CREATE OR REPLACE FUNCTION couplet.try_text(selection text, OUT value text)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'SELECT ' || selection INTO value;
EXCEPTION WHEN OTHERS THEN
    NULL;
END $$;

-- Raises an error that names the source row and column which a couple cannot convert, if there is one.
CREATE OR REPLACE FUNCTION couplet.blame_source(c couplet.couple_state) RETURNS void
LANGUAGE plpgsql SET synchronize_seqscans = off SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
    alias constant text := c.runtime ->> 'alias';
    filter constant text := format('WHERE (%s)', coalesce(c.definition ->> 'where', 'true'));
    source constant text := format('SELECT *, %s AS _couplet_place FROM %s AS %s %s', c.runtime ->> 'row', c.runtime ->> 'source', alias,
                                   CASE WHEN (c.runtime -> 'delta')::boolean THEN 'WHERE _couplet_row > ' || c.seen_row END);
    some_rows constant text := format('FROM (%s OFFSET $1 LIMIT $2 - $1) AS %s', source, alias);
    input jsonb;
    size bigint;
    failure record;
    one_row text;
BEGIN
    EXECUTE format('SELECT count(*) FROM (%s) s', source) INTO size;
    FOR input IN SELECT '{"expr": "1"}' UNION ALL SELECT jsonb_array_elements(c.runtime -> 'inputs') LOOP
        BEGIN
            EXECUTE format('SELECT count(%s) %s %s', input ->> 'expr', some_rows, filter) USING 0::bigint, size;
            CONTINUE;
        EXCEPTION WHEN OTHERS THEN
            failure := couplet.first_failure(format('SELECT count(%s) %s %s', input ->> 'expr', some_rows, filter), size);
        END;
        CONTINUE WHEN failure.failed_at IS NULL;
        one_row := format('FROM (%s OFFSET %s LIMIT 1) AS %s', source, failure.failed_at, alias);
        PERFORM couplet.fail(c.id,
            format('%s%s: %s',
                   coalesce(couplet.try_text(format('couplet.show_value((%s)::text) %s', input ->> 'given', one_row)) || ' cannot go into ' || (input -> 'column')::text,
                            'the value for ' || (input -> 'column')::text || ' fails', 'where fails'),
                   ' in the row with ' || couplet.try_text((c.runtime ->> 'handle') || ' ' || one_row), failure.message),
            nullif(failure.hint, ''), ARRAY[couplet.try_text('_couplet_place ' || one_row)], input ->> 'column');
    END LOOP;
END $$;

-- Applies one turn of a couple's plan, and names the row at fault if the target refuses it.
CREATE OR REPLACE FUNCTION couplet.apply_plan(couple integer, options jsonb, turn integer, updates bigint, inserts bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    plan constant text := 'pg_temp.couplet_plan_' || couple;
    apply constant text := format('couplet.couple_%s_apply', couple);
    c couplet.couple_state;
    failure record;
    culprit record;
    blamed text;
BEGIN
    IF updates + inserts > 0 THEN
        EXECUTE format('SELECT %s($1, $2, $3, $4, NULL, NULL)', apply) USING options, turn, updates, inserts;
    END IF;
EXCEPTION WHEN data_exception OR integrity_constraint_violation OR plpgsql_error OR program_limit_exceeded THEN
    -- These two can be the application's doing, which another attempt takes into account.
    IF SQLSTATE IN ('23505', '23503') AND coalesce((options -> 'careful')::integer, 0) < 3 THEN
        RAISE;
    END IF;
    failure := couplet.first_failure(
        format('SELECT %s(%L, %s, %s, %s, couplet.place($1), couplet.place($2))', apply, options || '{"careful": 9}', turn, updates, inserts),
        pg_relation_size(plan) / current_setting('block_size')::integer * 2048);
    IF failure.failed_at IS NULL THEN
        RAISE;
    END IF;
    SELECT * INTO c FROM couplet.couple_state WHERE id = couple;
    SELECT a.attname INTO blamed FROM pg_attribute a
    WHERE a.attrelid = c.target AND c.runtime -> 'written' ? a.attname
      AND (a.attname = failure.column_name OR (SELECT typname FROM pg_type WHERE oid = a.atttypid) = failure.type_name
           OR SQLSTATE = '22001' AND a.attndims > 0 AND a.atttypmod > 0
           OR EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.target AND conname = failure.constraint_name AND a.attnum = ANY (conkey)))
    ORDER BY a.attnum DESC LIMIT 1;
    EXECUTE format('SELECT %s AS handle, p.source_row::text, %s AS value FROM %s p WHERE ctid = couplet.place($1)', c.runtime ->> 'plan_handle',
                   coalesce('couplet.show_value(' || (c.runtime -> 'copied' ->> blamed) || '::text)', 'NULL::text'), plan)
    INTO culprit USING failure.failed_at;
    PERFORM couplet.fail(couple,
        format('%s refuses %sthe row with %s: %s', c.target, culprit.value || ' in ' || to_json(blamed)::text || ' of ', culprit.handle, failure.message),
        coalesce(nullif(failure.hint, ''), CASE WHEN SQLSTATE IN ('23505', '23503', '23P01') THEN nullif(failure.detail, '') END,
                 CASE WHEN failure.column_name <> '' AND blamed IS NULL THEN 'sync that column, or give it a value under on_insert' END),
        ARRAY[culprit.source_row], blamed);
END $$;

-- Numbers the places in a table. No page holds 2048 rows.
CREATE OR REPLACE FUNCTION couplet.place(n bigint) RETURNS tid
LANGUAGE sql STABLE AS $$ SELECT format('(%s,%s)', n / 2048, n % 2048)::tid $$;
