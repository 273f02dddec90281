-- Whether the rows that a couple's source gives can depend on a table. The walk starts at what the source and its where name,
-- and follows pg_depend through views and BEGIN ATOMIC functions. Any other function that is not IMMUTABLE may read anything,
-- unless it is a scalar one written in C.
-- Without scalar_functions, no scalar function counts: that is for a caller who would refuse the couple on a mere suspicion.
CREATE FUNCTION couplet.may_read(c couplet.couple_state, rel regclass, scalar_functions boolean) RETURNS boolean
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE used (classid, objid) AS (
        SELECT 'pg_class'::regclass::oid, to_regclass(name)::oid FROM jsonb_array_elements_text(c.runtime #> '{uses,relations}') name
        UNION
        SELECT 'pg_proc'::regclass::oid, to_regprocedure(name)::oid FROM jsonb_array_elements_text(c.runtime #> '{uses,functions}') name
        UNION
        SELECT dependency.refclassid, dependency.refobjid
        FROM used
        LEFT JOIN pg_rewrite rule ON used.classid = 'pg_class'::regclass AND rule.ev_class = used.objid AND rule.ev_type = '1'
        JOIN pg_depend dependency
          ON dependency.classid = CASE WHEN rule.oid IS NULL THEN used.classid ELSE 'pg_rewrite'::regclass END
         AND dependency.objid = coalesce(rule.oid, used.objid)
        WHERE dependency.refclassid IN ('pg_class'::regclass, 'pg_proc'::regclass, 'pg_operator'::regclass))
    SELECT EXISTS (
        SELECT FROM used LEFT JOIN pg_proc function ON used.classid = 'pg_proc'::regclass AND function.oid = used.objid
        WHERE used.objid IS NULL -- It was renamed or dropped, so nothing is known of it.
           OR used.classid = 'pg_class'::regclass AND used.objid = rel
           OR function.provolatile <> 'i' AND function.prosqlbody IS NULL AND (function.proretset
               OR scalar_functions AND function.prolang NOT IN (SELECT oid FROM pg_language WHERE lanname IN ('c', 'internal'))))
$$;

-- Whether nothing ties one row of a stream to another, so that the rows of several increments can go in one delta.
CREATE FUNCTION couplet.separable(stream integer) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
DECLARE
    stream_tables constant oid[] := ARRAY(SELECT couplet.relation_of(t) FROM couplet.table_state t WHERE stream_id = stream);
    targets constant oid[] := ARRAY(SELECT coalesce(pg_partition_root(target), target) FROM couplet.couple_state WHERE stream_id = stream);
BEGIN
    RETURN (SELECT assertions = '{}' FROM couplet.stream_state WHERE id = stream)
       AND (SELECT bool_and(managed AND scope = '{}') FROM couplet.table_state WHERE stream_id = stream)
       AND NOT EXISTS (SELECT FROM couplet.couple_state WHERE stream_id = stream AND (
               NOT runtime ? 'separable'
               OR EXISTS (SELECT FROM jsonb_array_elements(runtime -> 'lookups') lookup, to_regclass(lookup ->> 'parent') parent
                          WHERE parent = ANY (targets) OR (SELECT relkind FROM pg_class WHERE oid = parent) <> 'r')))
       AND NOT EXISTS (SELECT FROM pg_constraint
                       WHERE conrelid = ANY (targets || stream_tables) AND (contype = 'x' OR confrelid = ANY (targets || stream_tables)))
       AND NOT EXISTS (SELECT FROM pg_index JOIN pg_class index ON index.oid = indexrelid
                       WHERE indrelid = ANY (stream_tables) AND indisunique AND NOT starts_with(relname, 'couplet_key_')
                         AND pg_get_indexdef(indexrelid, 1, false) <> '_couplet_row');
END $$;
