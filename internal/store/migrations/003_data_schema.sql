-- If a stream's first run made this schema, the first runs of others would wait for all of it. A role that may not make it may not need it.
DO $$ BEGIN
    IF to_regnamespace('couplet_data') IS NULL THEN
        EXECUTE format('CREATE SCHEMA couplet_data AUTHORIZATION %s', (SELECT nspowner::regrole FROM pg_namespace WHERE nspname = 'couplet'));
    END IF;
EXCEPTION WHEN insufficient_privilege THEN
    NULL;
END $$;
