-- Provides a temporary table, emptied unless its rows are to be kept.
-- A session that runs again finds it there, and so adds nothing to the catalog.
CREATE FUNCTION couplet.temp_table(name text, columns text, keep boolean DEFAULT false) RETURNS void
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

-- Drops the temporary tables of the streams that the session ran before, once there are many: every commit goes through them all.
CREATE FUNCTION couplet.drop_temp_tables(next_stream text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('couplet.last_stream', true) <> next_stream THEN
        IF (SELECT count(*) FROM pg_class WHERE relnamespace = pg_my_temp_schema() AND relkind = 'r') > 16 THEN
            DISCARD TEMP;
        END IF;
    END IF;
    PERFORM set_config('couplet.last_stream', next_stream, false);
END $$;

-- Analyses a few columns of a table whose size has changed much. That also discards the plans made for its old size.
-- With indexed, a large table also gets an index on them: the planner cannot foresee how many entries are in a passing state,
-- and if it expects one, it reads the table that they are joined to once for each.
CREATE FUNCTION couplet.analyze_if_resized(rel regclass, columns text, indexed boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql SET default_statistics_target = 3 SET client_min_messages = error AS $$
DECLARE
    pages constant bigint := couplet.pages(rel);
    analysed constant bigint := (SELECT relpages FROM pg_class WHERE oid = rel);
BEGIN
    IF indexed AND couplet.exceeds('index_temp_table', pages, 16) AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = rel) THEN
        EXECUTE format('CREATE INDEX ON %s (%s)', rel, columns);
    END IF;
    IF abs(pages - analysed) > 4 + analysed / 2 THEN
        EXECUTE format('ANALYZE (SKIP_LOCKED) %s (%s)', rel, columns);
    END IF;
END $$;

CREATE FUNCTION couplet.pages(rel regclass) RETURNS bigint
LANGUAGE sql AS $$ SELECT pg_relation_size(rel) / current_setting('block_size')::integer $$;

-- Keeps large working tables in memory. A session can choose that only until it first uses a temporary table.
CREATE FUNCTION couplet.enlarge_buffers(size text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('temp_buffers', size, true);
EXCEPTION WHEN invalid_parameter_value THEN
    NULL;
END $$;
