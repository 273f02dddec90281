-- Whether nothing ties one row of a stream to another, so that the rows of several increments can be merged at once.
CREATE OR REPLACE FUNCTION couplet.separable(stream integer) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
DECLARE
    s constant couplet.stream_tables := (SELECT x FROM couplet.stream_tables x WHERE id = stream);
    stream_table constant oid := to_regclass(format('%I.%I', s.table_schema, s.table_name));
    tables constant oid[] := ARRAY(SELECT coalesce(pg_partition_root(target), target) FROM couplet.couple_state WHERE stream_id = stream);
BEGIN
    RETURN s.managed AND s.assertions = '{}' AND s.scope = '{}'
       AND NOT EXISTS (SELECT FROM couplet.couple_state c WHERE stream_id = stream AND (
               NOT runtime ? 'separable'
               OR EXISTS (SELECT FROM jsonb_array_elements(runtime -> 'lookups') l
                          WHERE to_regclass(l ->> 'parent') = ANY (tables) OR (SELECT relkind FROM pg_class WHERE oid = to_regclass(l ->> 'parent')) <> 'r')))
       AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = ANY (tables || stream_table) AND (contype = 'x' OR confrelid = ANY (tables || stream_table)))
       AND NOT EXISTS (SELECT FROM pg_index JOIN pg_class c ON c.oid = indexrelid
                       WHERE indrelid = stream_table AND indisunique AND NOT starts_with(relname, 'couplet_key_'));
END $$;
