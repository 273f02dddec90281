-- Each table that $1 names, as the JSON form of catalog.Table, or NULL.
SELECT (SELECT json_build_object(
    'schema', n.nspname, 'name', c.relname, 'oid', c.oid::bigint, 'kind', c.relkind,
    'columns', (
        SELECT json_agg(json_build_object(
            'name', a.attname, 'number', a.attnum, 'not_null', a.attnotnull OR own.not_null,
            'generated', a.attgenerated <> '', 'identity', a.attidentity,
            'uses', CASE WHEN a.attgenerated <> '' THEN ARRAY(
                SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND strpos(d.adbin::text, ':varattno ' || attnum || ' ') > 0 ORDER BY attnum) END,
            'default', coalesce(pg_get_expr(d.adbin, d.adrelid), own.default_sql),
            'constant_default', NOT EXISTS (
                SELECT FROM regexp_matches(coalesce(d.adbin::text, own.default_tree), ':(?:op)?funcid (\d+)', 'g') f
                WHERE (SELECT provolatile FROM pg_proc WHERE oid = f[1]::oid) <> 'i'
            ) AND coalesce(d.adbin::text, own.default_tree) !~ 'SQLVALUEFUNCTION',
            'sequence', CASE
                WHEN a.attidentity <> '' THEN pg_get_serial_sequence(c.oid::regclass::text, a.attname)
                ELSE (SELECT format('%s.%I', s.relnamespace::regnamespace, s.relname)
                      FROM pg_depend p JOIN pg_class s ON s.oid = p.refobjid AND s.relkind = 'S'
                      WHERE p.classid = 'pg_attrdef'::regclass AND p.objid = d.oid
                        AND p.refclassid = 'pg_class'::regclass LIMIT 1) END,
            'type', json_build_object(
                'declared', format_type(a.atttypid, a.atttypmod),
                'sized', format_type(base.oid, base.modifier),
                'plain', format_type(base.oid, -1),
                'builtin', CASE WHEN base.typnamespace = 'pg_catalog'::regnamespace THEN base.typname END,
                'modifier', base.modifier, 'enum', base.typtype = 'e',
                'labels', CASE WHEN base.typnamespace <> 'pg_catalog'::regnamespace THEN (
                    SELECT json_object_agg(enumlabel, oid::bigint) FROM pg_enum WHERE enumtypid = coalesce(element.oid, base.oid)) END,
                'collation', (SELECT format('%s.%I', collnamespace::regnamespace, collname)
                              FROM pg_collation WHERE oid = a.attcollation AND collname <> 'default'),
                'nondeterministic', (SELECT NOT collisdeterministic FROM pg_collation WHERE oid = a.attcollation))
        ) ORDER BY a.attnum)
        FROM pg_attribute a
        LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
        CROSS JOIN LATERAL (
            WITH RECURSIVE chain AS (
                SELECT t.oid, t.typelem, t.typnamespace, t.typtype, t.typbasetype, t.typtypmod, a.atttypmod AS modifier,
                       t.typnotnull AS not_null, pg_get_expr(t.typdefaultbin, 0) AS default_sql, t.typdefaultbin::text AS default_tree
                FROM pg_type t WHERE t.oid = a.atttypid
                UNION ALL
                SELECT t.oid, t.typelem, t.typnamespace, t.typtype, t.typbasetype, t.typtypmod, chain.typtypmod,
                       chain.not_null OR t.typnotnull, chain.default_sql, chain.default_tree
                FROM chain, LATERAL (SELECT * FROM pg_type WHERE oid = chain.typbasetype OFFSET 0) t WHERE chain.typtype = 'd')
            SELECT * FROM chain WHERE typtype <> 'd') own
        LEFT JOIN LATERAL ( -- An array's elements may be of a domain too.
            WITH RECURSIVE chain AS (
                SELECT oid, typtype, typbasetype, typtypmod, typarray, own.modifier FROM pg_type
                WHERE own.typnamespace <> 'pg_catalog'::regnamespace AND oid = own.typelem AND typarray = own.oid
                UNION ALL
                SELECT t.oid, t.typtype, t.typbasetype, t.typtypmod, t.typarray, chain.typtypmod
                FROM chain, LATERAL (SELECT * FROM pg_type WHERE oid = chain.typbasetype OFFSET 0) t WHERE chain.typtype = 'd')
            SELECT * FROM chain WHERE typtype <> 'd' AND typarray <> 0) element ON true
        CROSS JOIN LATERAL (
            SELECT oid, typname, typnamespace, typtype, coalesce(element.modifier, own.modifier) AS modifier
            FROM pg_type WHERE oid = coalesce(element.typarray, own.oid) OFFSET 0) base
        WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped),
    'indexes', (
        SELECT json_agg(json_build_object(
            'name', (SELECT relname FROM pg_class WHERE oid = i.indexrelid),
            'unique', i.indisunique, 'primary', i.indisprimary, 'deferrable', NOT i.indimmediate,
            'nulls_not_distinct', i.indnullsnotdistinct, 'predicate', pg_get_expr(i.indpred, i.indrelid),
            'operators', CASE WHEN i.indisexclusion THEN ARRAY(
                SELECT (SELECT format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) FROM pg_operator WHERE oid = operator)
                FROM unnest((SELECT conexclop FROM pg_constraint WHERE conrelid = c.oid AND conindid = i.indexrelid AND contype <> 'f')) operator) END,
            'keys', ARRAY(SELECT pg_get_indexdef(i.indexrelid, k, false) FROM generate_series(1, i.indnkeyatts) k),
            'columns', ARRAY(SELECT coalesce((SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum = i.indkey[k - 1]), '')
                             FROM generate_series(1, i.indnkeyatts) k),
            'uses', ARRAY(SELECT attname FROM pg_attribute
                          WHERE attrelid = c.oid AND attnum > 0
                            AND (attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1])
                                 OR strpos(concat(i.indexprs, i.indpred), ':varattno ' || attnum || ' ') > 0)
                          ORDER BY attnum)
        ) ORDER BY i.indexrelid)
        FROM pg_index i WHERE i.indrelid = c.oid AND i.indisvalid),
    'foreign_keys', keys.own,
    'triggers', (c.relhasrules AND c.relkind IN ('r', 'p')) OR EXISTS (
        SELECT FROM pg_trigger
        WHERE tgrelid = ANY (c.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)))
          AND NOT tgisinternal AND tgenabled <> 'D' AND tgtype & 20 <> 0)) -- 4 is INSERT and 16 UPDATE
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
CROSS JOIN LATERAL (
    SELECT json_agg(key ORDER BY conname) AS own
    FROM (
        SELECT k.conname, json_build_object(
            'name', k.conname, 'parent_oid', k.confrelid::bigint,
            'child', (SELECT json_build_object('schema', (SELECT nspname FROM pg_namespace WHERE oid = relnamespace), 'name', relname)
                      FROM pg_class WHERE oid = k.conrelid),
            'parent', (SELECT json_build_object('schema', (SELECT nspname FROM pg_namespace WHERE oid = relnamespace), 'name', relname)
                       FROM pg_class WHERE oid = k.confrelid),
            'columns', ARRAY(SELECT (SELECT attname FROM pg_attribute WHERE attrelid = k.conrelid AND attnum = number) FROM unnest(k.conkey[:equal.width]) number),
            'parent_columns', ARRAY(SELECT (SELECT attname FROM pg_attribute WHERE attrelid = k.confrelid AND attnum = number) FROM unnest(k.confkey[:equal.width]) number)
        ) AS key
        FROM pg_constraint k,
        -- A PERIOD, which PostgreSQL has from 18 on, is left out: it need not equal the parent's.
        LATERAL (SELECT cardinality(k.conkey) - (to_jsonb(k) @> '{"conperiod": true}')::integer AS width) equal
        WHERE k.contype = 'f' AND k.conparentid = 0 AND k.conrelid = c.oid) k) keys
WHERE c.oid = to_regclass(given.name) AND c.relkind IN ('r', 'p', 'v', 'm', 'f'))
FROM unnest($1::text[]) WITH ORDINALITY given (name, position) ORDER BY position
