-- Differs once anything has changed that preparing a stream for its source depends on, other than its last row numbers:
-- its own state, or the definition of one of the tables named.
CREATE FUNCTION couplet.schema_fingerprint(stream text, tables text[]) RETURNS text
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    stored constant couplet.stream_state := (SELECT s FROM couplet.stream_state s WHERE name = stream);
    table_ids constant integer[] := ARRAY(SELECT id FROM couplet.table_state WHERE stream_id = stored.id);
    rels constant oid[] := ARRAY(SELECT to_regclass(unnest(tables)) UNION ALL SELECT to_regclass(format('couplet.stream_%s_guard', unnest(table_ids))));
    types constant oid[] := ARRAY(SELECT DISTINCT atttypid FROM pg_attribute WHERE attrelid = ANY (rels) AND attnum > 0);
BEGIN
    RETURN md5(ROW(stored, rels, current_setting('search_path'), current_setting('timezone'),
        ARRAY(SELECT to_jsonb(t) - 'last_row' FROM couplet.table_state t WHERE stream_id = stored.id ORDER BY position),
        ARRAY(SELECT r FROM couplet.refresh_state r WHERE table_id = ANY (table_ids)),
        ARRAY(SELECT (id, name, digest) FROM couplet.couple_state WHERE stream_id = stored.id ORDER BY id),
        ARRAY(SELECT xmin FROM pg_class WHERE oid = ANY (rels)
              UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid = ANY (rels) AND attnum > 0
              UNION ALL SELECT xmin FROM pg_attrdef WHERE adrelid = ANY (rels)
              UNION ALL SELECT xmin FROM pg_index WHERE indrelid = ANY (rels)
              UNION ALL SELECT xmin FROM pg_constraint WHERE conrelid = ANY (rels)
              UNION ALL SELECT xmin FROM pg_trigger WHERE tgrelid = ANY (rels)
              UNION ALL SELECT xmin FROM pg_inherits WHERE inhparent = ANY (rels)
              UNION ALL SELECT xmin FROM pg_type WHERE oid = ANY (types)
              UNION ALL SELECT xmin FROM pg_constraint WHERE contypid = ANY (types)
              UNION ALL SELECT xmin FROM pg_enum WHERE enumtypid = ANY (types)),
        ARRAY(SELECT couplet.labels_of(type)::text FROM unnest(types) type WHERE type >= 16384))::text);
END $$;
