-- Something that may carry the column $3 of the table $2, of the stream $1, to a couple; or NULL.
SELECT min(reader) FROM (
    SELECT 'the view ' || r.ev_class::regclass
    FROM pg_depend d JOIN pg_rewrite r ON r.oid = d.objid JOIN pg_class v ON v.oid = r.ev_class
    WHERE d.classid = 'pg_rewrite'::regclass AND d.refobjid = $2::oid AND v.relnamespace <> 'couplet'::regnamespace
      AND d.refobjsubid = (SELECT attnum FROM pg_attribute WHERE attrelid = $2::oid AND attname = $3)
      AND EXISTS (SELECT FROM couplet.couple_state WHERE definition ? 'from')
    UNION ALL
    SELECT 'the couple ' || s.name || '.' || c.name
    FROM couplet.couple_state c JOIN couplet.stream_state s ON s.id = c.stream_id,
         LATERAL (SELECT lower(concat(c.definition -> 'from', c.definition -> 'columns', c.definition -> 'where', c.layout -> 'reads')) AS text) x
    WHERE c.definition -> 'from' ? 'function' AND s.id = $1
       OR NOT (c.runtime -> 'self_contained')::boolean
          AND strpos(x.text, lower((SELECT relname FROM pg_class WHERE oid = $2::oid))) > 0 AND strpos(x.text, lower($3)) > 0
) readers (reader)
