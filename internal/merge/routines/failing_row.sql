-- A statement over many rows does not say which one failed. These functions find it afterwards, by halving.

-- The lowest position in [0, size) at which a statement over the positions [$1, $2) fails, with the error.
-- What the statement does in the ranges that succeed stays done, so the caller must raise.
CREATE FUNCTION couplet.first_failure(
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
CREATE FUNCTION couplet.try_text(selection text, OUT value text)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'SELECT ' || selection INTO value;
EXCEPTION WHEN OTHERS THEN
    NULL;
END $$;

-- Raises an error that names the source row and column which a couple cannot convert, if there is one.
CREATE FUNCTION couplet.find_unconvertible_row(c couplet.couple_state) RETURNS void
LANGUAGE plpgsql SET synchronize_seqscans = off SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
    alias constant text := c.runtime ->> 'alias';
    filter constant text := format('WHERE (%s)', coalesce(c.definition ->> 'where', 'true'));
    source constant text := format('SELECT *, %s AS _couplet_source_row FROM %s AS %s %s', c.runtime ->> 'row', c.runtime ->> 'source', alias,
                                   CASE WHEN (c.runtime -> 'delta')::boolean THEN 'WHERE _couplet_row > ' || c.seen_row END);
    some_rows constant text := format('FROM (%s OFFSET $1 LIMIT $2 - $1) AS %s', source, alias);
    input jsonb;
    size bigint;
    failure record;
    one_row text;
BEGIN
    EXECUTE format('SELECT count(*) FROM (%s) source', source) INTO size;
    FOR input IN SELECT '{"expr": "1"}' UNION ALL SELECT jsonb_array_elements(c.runtime -> 'inputs') LOOP
        BEGIN
            EXECUTE format('SELECT count(%s) %s %s', input ->> 'expr', some_rows, filter) USING 0::bigint, size;
            CONTINUE;
        EXCEPTION WHEN OTHERS THEN
            failure := couplet.first_failure(format('SELECT count(%s) %s %s', input ->> 'expr', some_rows, filter), size);
        END;
        CONTINUE WHEN failure.failed_at IS NULL;
        one_row := format('FROM (%s OFFSET %s LIMIT 1) AS %s', source, failure.failed_at, alias);
        PERFORM couplet.refuse(c.id, 'bad_value',
            format('%s%s: %s',
                   coalesce(couplet.try_text(format('couplet.show_value((%s)::text) %s', input ->> 'given', one_row)) || ' cannot go into ' || (input -> 'column')::text,
                            'the value for ' || (input -> 'column')::text || ' fails', 'where fails'),
                   ' in the row with ' || couplet.try_text((c.runtime ->> 'handle') || ' ' || one_row), failure.message),
            nullif(failure.hint, ''), ARRAY[couplet.try_text('_couplet_source_row ' || one_row)], input ->> 'column');
    END LOOP;
END $$;

-- Raises an error that names the planned row which the target refuses, if there is one. The state is the SQLSTATE of the whole write.
CREATE FUNCTION couplet.find_refused_row(couple integer, options couplet.merge_options, turn integer, updates bigint, inserts bigint, state text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = couple);
    plan constant regclass := 'pg_temp.couplet_plan_' || couple;
    failure record;
    refused record;
    refused_column text;
BEGIN
    failure := couplet.first_failure(
        format('SELECT couplet.couple_%s_apply(%L, %s, %s, %s, couplet.ctid_at($1), couplet.ctid_at($2))', couple, options, turn, updates, inserts),
        couplet.pages(plan) * 2048);
    IF failure.failed_at IS NULL THEN
        RETURN;
    END IF;
    SELECT attname INTO refused_column FROM pg_attribute
    WHERE attrelid = c.target AND c.runtime -> 'written' ? attname
      AND (attname = failure.column_name OR (SELECT typname FROM pg_type WHERE oid = atttypid) = failure.type_name
           OR state = '22001' AND attndims > 0 AND atttypmod > 0
           OR EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.target AND conname = failure.constraint_name AND attnum = ANY (conkey)))
    ORDER BY attnum DESC LIMIT 1;
    EXECUTE format('SELECT %s AS handle, source_row::text, %s AS value FROM %s plan WHERE ctid = couplet.ctid_at($1)', c.runtime ->> 'plan_handle',
                   coalesce('couplet.show_value(' || (c.runtime -> 'copied' ->> refused_column) || '::text)', 'NULL::text'), plan)
    INTO refused USING failure.failed_at;
    PERFORM couplet.refuse(couple, 'refused_row',
        format('%s refuses %sthe row with %s: %s', c.target, refused.value || ' in ' || to_json(refused_column)::text || ' of ', refused.handle, failure.message),
        coalesce(nullif(failure.hint, ''), CASE WHEN state IN ('23505', '23503', '23P01') THEN nullif(failure.detail, '') END,
                 CASE WHEN failure.column_name <> '' AND refused_column IS NULL THEN 'sync that column, or give it a value under on_insert' END),
        ARRAY[refused.source_row], refused_column);
END $$;

-- Numbers the ctids of a table, 2048 to a page, which is more than any page holds.
CREATE FUNCTION couplet.ctid_at(number bigint) RETURNS tid
LANGUAGE sql STABLE AS $$ SELECT format('(%s,%s)', number / 2048, number % 2048)::tid $$;
