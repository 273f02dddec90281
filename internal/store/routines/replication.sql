-- Logical replication. Every table of Couplet's has a replica identity: its primary key or, in a stream table, its row numbers.
-- REPLICA IDENTITY FULL would put each deleted row in the WAL.

-- Gives a managed stream table its unique index on _couplet_row, in place of the plain one that formats 1 and 2 had.
-- A primary key would leave no room for a user's.
CREATE FUNCTION couplet.index_row_numbers(rel regclass) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    index record;
BEGIN
    EXECUTE format('CREATE UNIQUE INDEX ON %s (_couplet_row)', rel);
    FOR index IN SELECT indexrelid::regclass AS id, relname, indisunique FROM pg_index JOIN pg_class c ON c.oid = indexrelid
                 WHERE indrelid = rel AND indnatts = 1 AND indpred IS NULL AND pg_get_indexdef(indexrelid, 1, false) = '_couplet_row' LOOP
        EXECUTE CASE WHEN index.indisunique THEN format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I', rel, index.relname)
                     ELSE format('DROP INDEX %s', index.id) END;
    END LOOP;
END $$;

-- Does so for the stream tables of an earlier format. One that this role may not alter is left to its next load.
CREATE FUNCTION couplet.index_stream_tables() RETURNS void
LANGUAGE sql AS $$
    SELECT couplet.index_row_numbers(rel) FROM unnest(ARRAY(
        SELECT c.oid FROM couplet.table_state t JOIN pg_class c ON c.oid = couplet.relation_of(t)
        JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = '_couplet_row' AND a.attnotnull
        WHERE t.managed AND pg_has_role(c.relowner, 'USAGE') AND has_schema_privilege(c.relnamespace, 'CREATE')
          AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisunique AND indkey[0] = a.attnum))) rel
$$;

-- The tables of Couplet's that a slot may be sending to a consumer.
-- A subscription connects under the name of its slot. Only a privileged role sees which publications a consumer asked for.
CREATE FUNCTION couplet.replicated_tables() RETURNS TABLE (rel regclass, publication name, slot name, is_subscription boolean)
LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('wal_level') <> 'logical' OR NOT EXISTS (SELECT FROM pg_replication_slots WHERE plugin = 'pgoutput' AND database = current_database()) THEN
        RETURN;
    END IF;
    RETURN QUERY
    SELECT c.oid::regclass, p.pubname, s.slot_name, a.application_name = s.slot_name IS TRUE
    FROM pg_publication p, pg_get_publication_tables(p.pubname::text) published JOIN pg_class c ON c.oid = published.relid,
         pg_replication_slots s LEFT JOIN pg_stat_activity a ON a.pid = s.active_pid
    WHERE s.plugin = 'pgoutput' AND s.database = current_database()
      AND (starts_with(a.query, 'START_REPLICATION') AND strpos(a.query, '"' || p.pubname || '"') = 0 AND a.application_name = s.slot_name) IS NOT TRUE
      AND (c.relnamespace = 'couplet'::regnamespace OR (c.relnamespace, c.relname) IN (
              SELECT n.oid, t.table_name FROM couplet.table_state t JOIN pg_namespace n ON n.nspname = t.table_schema WHERE t.managed));
END $$;

-- How to take Couplet's tables out of a publication. One of all tables cannot be altered, and subscriptions know it by its name.
CREATE FUNCTION couplet.publication_advice(publication name) RETURNS text
LANGUAGE sql AS $$
    WITH own AS (SELECT DISTINCT rel FROM couplet.replicated_tables() r WHERE r.publication = $1),
    published AS (
        SELECT c.oid::regclass AS rel, c.relnamespace::regnamespace AS schema, c.oid IN (TABLE own) AS is_own,
               bool_or(c.oid IN (TABLE own)) OVER (PARTITION BY c.relnamespace) AS beside_own
        FROM pg_get_publication_tables($1::text) t JOIN pg_class c ON c.oid = t.relid)
    SELECT 'have an administrator leave Couplet''s tables out of it: ' || CASE
        WHEN puballtables THEN format('BEGIN; DROP PUBLICATION %1$I; CREATE PUBLICATION %1$I%2$s%3$s; COMMIT;', pubname,
            ' FOR ' || nullif(concat_ws(', ',
                (SELECT 'TABLES IN SCHEMA ' || string_agg(DISTINCT schema::text, ', ') FROM published WHERE NOT beside_own),
                (SELECT 'TABLE ' || string_agg(rel::text, ', ' ORDER BY rel::text) FROM published WHERE beside_own AND NOT is_own)), ''),
            ' WITH (' || nullif(concat_ws(', ', CASE WHEN pubviaroot THEN 'publish_via_partition_root' END,
                CASE WHEN NOT (pubinsert AND pubupdate AND pubdelete AND pubtruncate) THEN format('publish = %L', concat_ws(', ',
                    CASE WHEN pubinsert THEN 'insert' END, CASE WHEN pubupdate THEN 'update' END,
                    CASE WHEN pubdelete THEN 'delete' END, CASE WHEN pubtruncate THEN 'truncate' END)) END,
                CASE WHEN to_jsonb(p) ->> 'pubgencols' = 's' THEN 'publish_generated_columns = stored' END), '') || ')')
        ELSE format('ALTER PUBLICATION %I DROP %s;', pubname, concat_ws(', ',
            (SELECT 'TABLES IN SCHEMA ' || string_agg(pnnspid::regnamespace::text, ', ') FROM pg_publication_namespace
             WHERE pnpubid = p.oid AND pnnspid IN (SELECT schema FROM published WHERE is_own)),
            (SELECT 'TABLE ' || string_agg(prrelid::regclass::text, ', ') FROM pg_publication_rel WHERE prpubid = p.oid AND prrelid IN (TABLE own)))) END
    FROM pg_publication p WHERE pubname = $1
$$;

-- A subscription stops at a table or a column that its subscriber lacks, and its slot then keeps WAL without end.
-- So a transaction that has made, altered or renamed a published table of Couplet's is refused. Other consumers usually
-- follow such changes, and one that is not connected cannot be told from them: for those the result is a notice.
-- A caller whose changes will commit in other transactions asks first, and names them in planned.
CREATE FUNCTION couplet.protect_subscribers(planned text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    changed record;
BEGIN
    IF NOT EXISTS (SELECT FROM couplet.replicated_tables()) THEN
        RETURN NULL;
    END IF;
    -- The lock shows that the change is this transaction's, and the catalog's xmin that it is more than a lock.
    SELECT publication, slot, is_subscription,
           coalesce(planned, min(rel::text) || CASE WHEN count(*) > 1 THEN format(' and %s more', count(*) - 1) ELSE '' END) AS tables
    INTO changed FROM couplet.replicated_tables()
    WHERE planned IS NOT NULL OR rel IN (SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock')
      AND (EXISTS (SELECT FROM pg_attribute WHERE attrelid = rel AND age(xmin) <= 0) OR EXISTS (SELECT FROM pg_type WHERE typrelid = rel AND age(xmin) <= 0))
    GROUP BY 1, 2, 3 ORDER BY 3 DESC, 1, 2 LIMIT 1;
    IF changed.is_subscription THEN
        PERFORM couplet.fail(NULL, format('creating or altering %s would stop the subscription %I, since the publication %I includes Couplet''s own tables',
                                          changed.tables, changed.slot, changed.publication), couplet.publication_advice(changed.publication), 'CP004');
    END IF;
    RETURN CASE WHEN FOUND THEN format('created or altered %s in the publication %I; if a PostgreSQL subscriber reads the slot %I, it stops until it has the same tables and columns',
                                       changed.tables, changed.publication, changed.slot) END;
END $$;

-- What check says before any table changes, or NULL.
CREATE FUNCTION couplet.publication_warning() RETURNS text
LANGUAGE sql AS $$
    SELECT string_agg(format('the publication %I includes Couplet''s own tables, which it creates and alters as it goes; ', publication)
                      || format(CASE WHEN is_subscription THEN 'a run that must do so will fail, so as not to stop the subscription %I'
                                     ELSE 'that would stop a PostgreSQL subscriber, if one reads the slot %I' END, slot)
                      || E'\n' || couplet.publication_advice(publication), E'\n')
    FROM (SELECT DISTINCT ON (publication) * FROM couplet.replicated_tables() ORDER BY publication, is_subscription DESC, slot) r
$$;
