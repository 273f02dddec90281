-- A statement over many rows does not say which one failed. These functions find it afterwards, by trying parts.

-- The lowest position in [low, high) at which a statement over the positions [$1, $2) fails, with the error.
-- What the statement does in the ranges that succeed stays done, so the caller must raise.
CREATE FUNCTION couplet.first_failure(statement text, low bigint, high bigint, OUT failed_at bigint, OUT message text, OUT hint text)
LANGUAGE plpgsql AS $$
DECLARE
    size bigint := 1;
BEGIN
    WHILE low < high LOOP
        size := least(size, high - low);
        BEGIN
            EXECUTE statement USING low, low + size;
            low := low + size;
            size := size * 2;
        EXCEPTION WHEN OTHERS THEN
            IF size = 1 THEN
                failed_at := low;
                GET STACKED DIAGNOSTICS message = MESSAGE_TEXT, hint = PG_EXCEPTION_HINT;
                RETURN;
            END IF;
            high := low + size;
            size := size / 2;
        END;
    END LOOP;
END $$;

-- What a query over the positions [$1, $2) selects at one of them, or NULL if that fails too.
CREATE FUNCTION couplet.try_text(selection text, at bigint, OUT value text)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'SELECT ' || selection INTO value USING at, at + 1;
EXCEPTION WHEN OTHERS THEN
    NULL;
END $$;

-- Refuses each source row that a couple cannot convert, naming the column. In a listing it returns those rows.
CREATE FUNCTION couplet.refuse_unconvertible_rows(c couplet.couple_state) RETURNS text[]
LANGUAGE plpgsql SET synchronize_seqscans = off SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
    alias constant text := c.runtime ->> 'alias';
    filter constant text := format('WHERE (%s)', coalesce(c.definition ->> 'where', 'true'));
    source constant text := format('SELECT *, %s AS _couplet_source_row FROM %s AS %s %s', c.runtime ->> 'row', c.runtime ->> 'source', alias,
                                   CASE WHEN (c.runtime -> 'delta')::boolean THEN 'WHERE _couplet_row > ' || c.seen_row END);
    some_rows text := format('FROM (%s OFFSET $1 LIMIT $2 - $1) AS %s', source, alias);
    input jsonb;
    statement text;
    size bigint;
    failure record;
    source_row text;
    refused text[] := '{}';
BEGIN
    EXECUTE format('SELECT count(*) FROM (%s) source', source) INTO size;
    IF couplet.is_listing() THEN -- With OFFSET, each of many searches would read the source from its start.
        EXECUTE format($sql$
            CREATE TEMP TABLE couplet_source AS SELECT *, row_number() OVER () - 1 AS _couplet_position FROM (%s) source;
            CREATE INDEX ON pg_temp.couplet_source (_couplet_position);
            ANALYZE pg_temp.couplet_source (_couplet_position)$sql$, source);
        some_rows := 'FROM (SELECT * FROM pg_temp.couplet_source WHERE _couplet_position >= $1 AND _couplet_position < $2 OFFSET 0) AS ' || alias;
    END IF;
    FOR input IN SELECT '{"expr": "1"}' UNION ALL SELECT jsonb_array_elements(c.runtime -> 'inputs') LOOP
        statement := format('SELECT count(%s) %s %s', input ->> 'expr', some_rows, filter);
        failure := couplet.first_failure(statement, 0, size);
        WHILE failure.failed_at IS NOT NULL LOOP
            source_row := couplet.try_text('_couplet_source_row ' || some_rows, failure.failed_at);
            PERFORM couplet.refuse(c.id, 'bad_value',
                format('%s%s: %s',
                       coalesce(couplet.try_text(format('couplet.show_value((%s)::text) %s', input ->> 'given', some_rows), failure.failed_at)
                                    || ' cannot go into ' || (input -> 'column')::text,
                                'the value for ' || (input -> 'column')::text || ' fails', 'where fails'),
                       ' in the row with ' || couplet.try_text((c.runtime ->> 'handle') || ' ' || some_rows, failure.failed_at), failure.message),
                nullif(failure.hint, ''), ARRAY[source_row], input ->> 'column');
            refused := array_append(refused, source_row);
            EXECUTE 'DELETE FROM pg_temp.couplet_source WHERE _couplet_position = $1' USING failure.failed_at;
            failure := couplet.first_failure(statement, failure.failed_at + 1, size);
        END LOOP;
    END LOOP;
    IF couplet.is_listing() THEN
        DROP TABLE pg_temp.couplet_source;
    END IF;
    RETURN refused;
END $$;

-- Lets a listing go on without some source rows, as if the load had rejected them. Only a managed table can give them up.
CREATE FUNCTION couplet.leave_out_rows(c couplet.couple_state, source_rows text[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    relation constant regclass := (SELECT couplet.relation_of(t) FROM couplet.table_state t WHERE id = c.table_id AND managed AND c.runtime ? 'rejected');
    deleted bigint;
BEGIN
    IF relation IS NOT NULL THEN
        PERFORM set_config('couplet.loading', relation::oid::text, true);
        EXECUTE format('DELETE FROM %s WHERE _couplet_row IN (SELECT unnest($1))', relation) USING source_rows::bigint[];
        GET DIAGNOSTICS deleted = ROW_COUNT;
    END IF;
    IF coalesce(deleted, 0) = 0 THEN
        PERFORM couplet.end_listing('unfinished');
    END IF;
    INSERT INTO couplet.rejected_rows (table_id, source, line, reason, raw, slice) VALUES (c.table_id, '', 0, '', '', '{}');
END $$;
