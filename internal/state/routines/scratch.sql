-- Provides an empty temporary table. A session that runs again finds it there, and so adds nothing to the catalog.
CREATE OR REPLACE FUNCTION couplet.scratch(name text, columns text) RETURNS void
LANGUAGE plpgsql SET client_min_messages = warning AS $$
DECLARE
    setting constant text := 'couplet.' || name;
    existing constant regclass := to_regclass(format('pg_temp.%I', name));
BEGIN
    IF existing IS NULL OR current_setting(setting, true) IS DISTINCT FROM md5(columns) THEN
        EXECUTE format('DROP TABLE IF EXISTS pg_temp.%1$I; CREATE TEMP TABLE %1$I (%2$s) ON COMMIT DELETE ROWS', name, columns);
        PERFORM set_config(setting, md5(columns), false);
    ELSIF pg_relation_size(existing) > 0 THEN
        EXECUTE format('TRUNCATE %s', existing);
    END IF;
END $$;
