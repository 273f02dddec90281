-- Provides a temporary table, emptied unless its rows are to be kept.
-- A session that runs again finds it there, and so adds nothing to the catalog.
CREATE OR REPLACE FUNCTION couplet.scratch(name text, columns text, keep boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql SET client_min_messages = warning AS $$
DECLARE
    setting constant text := 'couplet.' || name;
    existing constant regclass := to_regclass(format('pg_temp.%I', name));
BEGIN
    IF existing IS NULL OR current_setting(setting, true) IS DISTINCT FROM md5(columns) THEN
        EXECUTE format('DROP TABLE IF EXISTS pg_temp.%1$I; CREATE TEMP TABLE %1$I (%2$s) ON COMMIT DELETE ROWS', name, columns);
        PERFORM set_config(setting, md5(columns), false);
    ELSIF NOT keep AND pg_relation_size(existing) > 0 THEN
        EXECUTE format('TRUNCATE %s', existing);
    END IF;
END $$;

-- Analyses a few columns of a table whose size has changed much. That also discards the plans made for its old size.
-- With indexed, a large table also gets an index on them: the planner cannot foresee how many entries are in a passing state,
-- and if it expects one, it reads the table that they are joined to once for each.
CREATE OR REPLACE FUNCTION couplet.refresh_statistics(rel regclass, columns text, indexed boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql SET default_statistics_target = 3 SET client_min_messages = error AS $$
DECLARE
    pages constant bigint := pg_relation_size(rel) / current_setting('block_size')::integer;
    analysed constant bigint := (SELECT relpages FROM pg_class WHERE oid = rel);
BEGIN
    IF indexed AND pages > 16 AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = rel) THEN
        EXECUTE format('CREATE INDEX ON %s (%s)', rel, columns);
    END IF;
    IF abs(pages - analysed) > 4 + analysed / 2 THEN
        EXECUTE format('ANALYZE (SKIP_LOCKED) %s (%s)', rel, columns);
    END IF;
END $$;

-- Readies the table of the rows that the refresh removed, or an empty one if it removed none.
CREATE OR REPLACE FUNCTION couplet.provide_removed(stream integer, options jsonb, joined_columns text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT options ? 'removed' THEN
        PERFORM couplet.scratch('couplet_removed_' || stream, couplet.stream_columns(stream, NULL));
    END IF;
    PERFORM couplet.refresh_statistics(('pg_temp.couplet_removed_' || stream)::regclass, joined_columns);
END $$;

-- Readies the table of the slices that the refresh delivered or, if there was none, of all slices.
CREATE OR REPLACE FUNCTION couplet.provide_slices(s couplet.stream_tables, options jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    scope constant text := (SELECT string_agg(quote_ident(c), ', ') FROM unnest(s.scope) c);
BEGIN
    IF NOT options ? 'refreshed' THEN
        PERFORM couplet.scratch('couplet_slices_' || s.id, couplet.stream_columns(s.id, s.scope) || ', _couplet_rows bigint');
        EXECUTE format('INSERT INTO pg_temp.couplet_slices_%s (%s, _couplet_rows) SELECT %2$s, count(*) FROM %I.%I GROUP BY %2$s',
                       s.id, scope, s.table_schema, s.table_name);
    END IF;
    -- Without statistics on both, the planner reads the whole stream table to find one slice.
    EXECUTE format('ANALYZE pg_temp.couplet_slices_%s (%s)', s.id, scope);
    PERFORM couplet.refresh_statistics(format('%I.%I', s.table_schema, s.table_name)::regclass, scope || ', _couplet_row');
END $$;

-- The definitions of a stream table's columns: those named, or all.
CREATE OR REPLACE FUNCTION couplet.stream_columns(stream integer, names text[]) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT string_agg(format('"%s" %s', replace(a.attname, '"', '""'), format_type(a.atttypid, a.atttypmod)), ', ' ORDER BY a.attnum)
        FROM couplet.stream_tables s JOIN pg_attribute a ON a.attrelid = format('%I.%I', s.table_schema, s.table_name)::regclass
        WHERE s.id = stream AND a.attnum > 0 AND NOT a.attisdropped AND (names IS NULL OR a.attname = ANY (names)));
END $$;

-- Keeps large working tables in memory. A session can choose that only until it first uses a temporary table.
CREATE OR REPLACE FUNCTION couplet.enlarge_buffers(size text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('temp_buffers', size, true);
EXCEPTION WHEN invalid_parameter_value THEN
    NULL;
END $$;
