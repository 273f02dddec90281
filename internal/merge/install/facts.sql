-- Whether the view couplet_compared always gives the same for the same row, and the columns of $1 that couplet_all reads.
--
-- A function written in SQL or PL/pgSQL does not count, even an immutable one, because it can be redefined.
-- The stable functions that are listed depend only on settings, which the generated functions fix.
SELECT tree !~ '\{(SUBLINK|SQLVALUEFUNCTION|AGGREF|WINDOWFUNC|COERCETODOMAIN|NEXTVALUEEXPR)|:varattno 0 |:funcretset true' AND NOT EXISTS (
        SELECT FROM regexp_matches(tree, ':(?:op)?funcid (\d+)', 'g') f JOIN pg_proc p ON p.oid = f[1]::oid
        WHERE NOT CASE WHEN p.pronamespace = 'pg_catalog'::regnamespace
            THEN p.provolatile = 'i' OR p.provolatile = 's' AND p.proname IN (
                'concat', 'concat_ws', 'format', 'textanycat', 'anytextcat', 'array_to_string', 'to_date', 'to_timestamp', 'to_char',
                'date', 'timestamp', 'timestamptz', 'date_trunc', 'date_part', 'extract', 'timestamptz_pl_interval', 'timestamptz_mi_interval',
                'to_json', 'to_jsonb', 'json_build_object', 'jsonb_build_object', 'json_build_array', 'jsonb_build_array')
            ELSE p.provolatile = 'i' AND p.prolang IN (SELECT oid FROM pg_language WHERE lanname IN ('c', 'internal')) END),
    ARRAY(SELECT a.attname::text
          FROM pg_rewrite r
          JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid AND d.refobjid = $1::regclass
          JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
          WHERE r.ev_class = 'pg_temp.couplet_all'::regclass)
FROM (SELECT ev_action::text FROM pg_rewrite WHERE ev_class = 'pg_temp.couplet_compared'::regclass) r (tree)
