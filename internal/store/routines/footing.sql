-- Differs once anything has changed that fitting a stream to its source depends on, other than its last row:
-- its own state, or the definition of one of the tables named.
CREATE OR REPLACE FUNCTION couplet.footing(stream text, tables text[]) RETURNS text
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    s constant couplet.stream_tables := (SELECT x FROM couplet.stream_tables x WHERE name = stream);
    rels constant oid[] := ARRAY(SELECT to_regclass(unnest(tables || format('couplet.stream_%s_guard', s.id))));
    types constant oid[] := ARRAY(SELECT DISTINCT atttypid FROM pg_attribute WHERE attrelid = ANY (rels) AND attnum > 0);
BEGIN
    RETURN md5(ROW(to_jsonb(s) - 'last_row', rels, current_setting('search_path'), current_setting('timezone'),
        ARRAY(SELECT r FROM couplet.refresh_state r WHERE table_id = s.id),
        ARRAY(SELECT (id, name, digest) FROM couplet.couple_state WHERE stream_id = s.id ORDER BY id),
        ARRAY(SELECT xmin FROM pg_class WHERE oid = ANY (rels)
              UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid = ANY (rels) AND attnum > 0
              UNION ALL SELECT xmin FROM pg_attrdef WHERE adrelid = ANY (rels)
              UNION ALL SELECT xmin FROM pg_index WHERE indrelid = ANY (rels)
              UNION ALL SELECT xmin FROM pg_constraint WHERE conrelid = ANY (rels)
              UNION ALL SELECT xmin FROM pg_trigger WHERE tgrelid = ANY (rels)
              UNION ALL SELECT xmin FROM pg_inherits WHERE inhparent = ANY (rels)
              UNION ALL SELECT xmin FROM pg_type WHERE oid = ANY (types)
              UNION ALL SELECT xmin FROM pg_constraint WHERE contypid = ANY (types)
              UNION ALL SELECT xmin FROM pg_enum WHERE enumtypid = ANY (types)))::text);
END $$;
