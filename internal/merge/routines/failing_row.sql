-- A statement over many rows does not say which one failed. These functions find it afterwards, by halving.

-- The lowest position in [0, size) at which a statement over the positions [$1, $2) fails, with the error.
-- What the statement does in the ranges that succeed stays done, so the caller must raise.
CREATE FUNCTION couplet.first_failure(statement text, size bigint, OUT failed_at bigint, OUT message text, OUT hint text)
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
                GET STACKED DIAGNOSTICS message = MESSAGE_TEXT, hint = PG_EXCEPTION_HINT;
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
