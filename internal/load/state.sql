-- The JSON form of storedState, for the stream table $1 with oid $2, protecting view $3, schema $4 and type names $5.
SELECT json_build_object(
    'timezone', current_setting('TimeZone'),
    'recorded', json_build_object('schema', s.table_schema, 'name', s.table_name), 'managed', s.managed,
    'seed', r.seed, 'scope', r.scope, 'fed', r.fed, 'traits', r.traits,
    'has_couples', EXISTS (SELECT FROM couplet.couple_state WHERE table_id = s.id),
    'has_schema', EXISTS (SELECT FROM pg_namespace WHERE nspname = $4::text),
    'protection', (SELECT xmin::text FROM pg_trigger
              WHERE tgrelid = $2::bigint::oid AND tgname = 'couplet_guard' AND tgenabled = 'A' AND to_regclass($3::text) IS NOT NULL),
    'constrained', EXISTS (SELECT FROM pg_index JOIN pg_class c ON c.oid = indexrelid
                           WHERE indrelid = $2::bigint::oid AND (indisunique OR indisexclusion) AND NOT starts_with(relname, 'couplet_key_')
                             AND pg_get_indexdef(indexrelid, 1, false) <> '_couplet_row'),
    'viewed', ARRAY(SELECT (SELECT attname FROM pg_attribute WHERE attrelid = refobjid AND attnum = refobjsubid) FROM pg_depend
                    WHERE refclassid = 'pg_class'::regclass AND refobjid = $2::bigint::oid AND refobjsubid > 0 AND CASE classid
                        WHEN 'pg_rewrite'::regclass THEN (SELECT ev_class FROM pg_rewrite WHERE oid = objid) IS DISTINCT FROM to_regclass($3::text)
                        WHEN 'pg_class'::regclass THEN (SELECT num_nonnulls(indexprs, indpred) > 0 AND indexrelid::regclass::text !~ 'couplet_handle_'
                                                        FROM pg_index WHERE indexrelid = objid)
                        ELSE classid = 'pg_proc'::regclass END),
    'types', (SELECT json_object_agg(name, couplet.resolve_type(name)) FROM unnest($5::text[]) name)
)::text
FROM couplet.table_state s
LEFT JOIN couplet.refresh_state r ON r.table_id = s.id
WHERE s.id = $1::integer
