-- Makes a new installation of a couplet schema that was restored without its data, as from structure.sql.
-- The stream tables stay, since the application's views may read them, and each is taken over by its stream's first run.
DO $$
DECLARE
    object text;
BEGIN
    IF EXISTS (SELECT FROM couplet.stream_state) THEN
        RAISE 'couplet.version has no row, though the schema has data' USING HINT = 'restore the whole couplet schema from one backup';
    END IF;
    SET LOCAL client_min_messages = warning;
    FOREACH object IN ARRAY ARRAY(
        SELECT CASE relkind WHEN 'r' THEN 'TABLE' WHEN 'v' THEN 'VIEW' ELSE 'INDEX' END || ' IF EXISTS ' || oid::regclass FROM pg_class
        WHERE relnamespace = 'couplet'::regnamespace AND relkind IN ('r', 'v') AND relname ~ '^(base_\d|stream_\d|river_)'
           OR relkind = 'i' AND relname ~ '^couplet_(handle|key)_\d'
        UNION ALL SELECT 'FUNCTION IF EXISTS ' || oid::regprocedure FROM pg_proc WHERE pronamespace = 'couplet'::regnamespace AND proname ~ '^river_'
        UNION ALL SELECT 'TYPE IF EXISTS ' || oid::regtype FROM pg_type WHERE typnamespace = 'couplet'::regnamespace AND typtype = 'e' AND typname ~ '^river_')
    LOOP
        EXECUTE 'DROP ' || object || ' CASCADE';
    END LOOP;
    -- Each format added one of these tables.
    INSERT INTO couplet.version VALUES (num_nonnulls(to_regclass('couplet.runs'), to_regclass('couplet.run_details'), to_regclass('couplet.table_state'),
                                                    to_regclass('couplet.journal_merges')), '');
END $$;
