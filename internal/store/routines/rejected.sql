-- A rejected row is not a missing row. Of the rows that are about to be treated as missing, this returns those that
-- a rejected record of a stream table may be. The load and the merge both ask it.
--
-- candidates is a query for those rows, with the columns
--   id               any tid by which the caller knows the row, such as its place in a list of changes;
--   slice            the scope's values as jsonb_build_object gives them, or '{}' for a row that may be in any slice;
--   key_1 .. key_n   the row's key.
-- keys are n expressions that give the key of a row of the stream table, which they call by its own name.
-- needs lists the columns that they read. Records that were rejected before since are passed over.
--
-- A candidate that has the key of a rejected record is certain. A record has no key if a cell that it needs is bad,
-- if the key has a NULL or cannot be computed, or if keys is empty. It may then be any candidate whose slice
-- agrees with as much of its own as is known, and those are returned as not certain.
CREATE FUNCTION couplet.protect_rejected(
    stream_table integer, candidates text, keys text[], needs text[], since timestamptz DEFAULT '-infinity')
RETURNS TABLE (id tid, certain boolean)
LANGUAGE plpgsql AS $$
DECLARE
    state couplet.table_state;
    relation regclass;
    records tid[];
    records_with_cells tid[];
    records_with_key tid[] := '{}';
    scope text[];
    -- A query for the keys of the records $1.
    record_keys text;
    has_rejected_key text := 'false';
    same_slice text;
BEGIN
    SELECT array_agg(r.ctid), array_agg(r.ctid) FILTER (WHERE (coalesce(r.cells, '{}') || r.slice) ?& needs)
    INTO records, records_with_cells
    FROM couplet.rejected_rows r WHERE r.table_id = stream_table AND r.rejected_at >= since;
    IF records IS NULL THEN
        RETURN;
    END IF;
    SELECT * INTO state FROM couplet.table_state t WHERE t.id = stream_table;
    relation := to_regclass(format('%I.%I', state.table_schema, state.table_name));

    IF relation IS NOT NULL AND cardinality(keys) > 0 AND records_with_cells IS NOT NULL THEN
        SELECT format('SELECT _couplet_record, %s FROM (SELECT %s FROM couplet.rejected_rows WHERE ctid = ANY ($1) OFFSET 0) AS %I',
                      (SELECT string_agg(format('%s AS key_%s', key, n), ', ' ORDER BY n) FROM unnest(keys) WITH ORDINALITY k (key, n)),
                      concat_ws(', ', 'ctid AS _couplet_record', string_agg(
                          format('coalesce(slice ->> %1$L, cells ->> %1$L)::%2$s AS %1$I', c.name, c.type), ', ')),
                      state.table_name)
        INTO record_keys FROM couplet.typed_columns(relation, needs) c;
        SELECT couplet.records_with_key(record_keys, list, records_with_cells), format('(%s) IN (SELECT %1$s FROM (%s) rejected)', list, record_keys)
        INTO records_with_key, has_rejected_key
        FROM (SELECT string_agg('key_' || n, ', ' ORDER BY n) FROM generate_series(1, cardinality(keys)) n) key_columns (list);
    END IF;

    -- Strings are compared by their type, which may ignore case. Other values are equal exactly when their JSON is.
    scope := ARRAY(SELECT DISTINCT jsonb_object_keys(r.slice) FROM couplet.rejected_rows r WHERE r.table_id = stream_table);
    SELECT coalesce(string_agg(format(
        'CASE WHEN candidate.slice ->> %1$L IS NULL OR rejected.slice ->> %1$L IS NULL THEN true ELSE '
        || CASE WHEN c.is_string THEN '(candidate.slice ->> %1$L)::%2$s = (rejected.slice ->> %1$L)::%2$s'
                ELSE 'candidate.slice -> %1$L = to_jsonb((rejected.slice ->> %1$L)::%2$s)' END
        || ' END', c.name, c.type), ' AND '), 'true')
    INTO same_slice FROM couplet.typed_columns(relation, scope) c;

    -- In a select list, IN is a hash lookup whatever number of candidates the planner expects.
    RETURN QUERY EXECUTE format($query$
        WITH candidates AS MATERIALIZED (%s),
        slices_without_key AS MATERIALIZED (
            SELECT DISTINCT slice FROM couplet.rejected_rows WHERE ctid = ANY ($2)
        ), doubtful_slices AS (
            SELECT slice FROM (SELECT DISTINCT slice FROM candidates) candidate
            WHERE EXISTS (SELECT FROM slices_without_key rejected WHERE %s)
        ), judged AS MATERIALIZED (
            SELECT id, (%s) IS TRUE AS certain, slice IN (SELECT slice FROM doubtful_slices) AS doubtful FROM candidates
        )
        SELECT id, certain FROM judged WHERE certain OR doubtful$query$, candidates, same_slice, has_rejected_key)
    USING records_with_key, ARRAY(SELECT unnest(records) EXCEPT SELECT unnest(records_with_key));
END $$;

-- Those of some rejected records for which a query gives a key with no NULL. Halving sets apart those that make it fail.
CREATE FUNCTION couplet.records_with_key(record_keys text, key_columns text, records tid[]) RETURNS tid[]
LANGUAGE plpgsql AS $$
DECLARE
    half constant integer := cardinality(records) / 2;
    with_key tid[];
BEGIN
    EXECUTE format('SELECT ARRAY(SELECT _couplet_record FROM (%s) rejected WHERE num_nulls(%s) = 0)', record_keys, key_columns)
    INTO with_key USING records;
    RETURN with_key;
EXCEPTION WHEN data_exception OR integrity_constraint_violation OR plpgsql_error THEN
    IF half = 0 THEN
        RETURN '{}';
    END IF;
    RETURN couplet.records_with_key(record_keys, key_columns, records[:half])
        || couplet.records_with_key(record_keys, key_columns, records[half + 1:]);
END $$;

-- Some columns of a table, each with its type and collation as they follow :: in a cast.
CREATE FUNCTION couplet.typed_columns(relation regclass, names text[]) RETURNS TABLE (name text, type text, is_string boolean)
LANGUAGE sql STABLE AS $$
    SELECT a.attname::text,
           concat(format_type(a.atttypid, a.atttypmod), ' COLLATE ' || nullif(a.attcollation, t.typcollation)::regcollation),
           t.typcategory = 'S'
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
    WHERE a.attrelid = relation AND a.attname = ANY (names) AND NOT a.attisdropped
$$;
