-- What users call and query from SQL.

CREATE OR REPLACE VIEW couplet.streams AS
SELECT name, source, quote_ident(table_schema) || '.' || quote_ident(table_name) AS stream_table, load, scope, assertions, timezone
FROM couplet.stream_tables;

CREATE OR REPLACE VIEW couplet.couples AS
SELECT s.name AS stream, c.name, c.position, c.target, ARRAY(SELECT jsonb_array_elements_text(c.definition -> 'handle')) AS handle,
       ARRAY(SELECT jsonb_array_elements_text(c.runtime -> 'synced')) AS columns, c.runtime ->> 'source' AS source, c.definition, c.behind,
       (SELECT coalesce(sum(known), 0)::bigint FROM couplet.slice_state WHERE couple_id = c.id) AS upstream_rows,
       'couplet.couple_' || c.id || '_*' AS functions
FROM couplet.couple_state c JOIN couplet.stream_tables s ON s.id = c.stream_id;

-- The couples of a stream, or the one that is named. It refuses names that it does not know, and functions that are stale.
CREATE OR REPLACE FUNCTION couplet.find_couples(stream text, couple text) RETURNS SETOF couplet.couple_state
LANGUAGE plpgsql STABLE AS $$
DECLARE
    c couplet.couple_state;
    stream_key constant integer := (SELECT id FROM couplet.stream_tables WHERE name = stream);
BEGIN
    IF stream_key IS NULL THEN
        PERFORM couplet.fail(NULL, format('there is no stream %s', to_json(stream)), 'couplet.streams lists those that couplet run has set up');
    END IF;
    FOR c IN SELECT * FROM couplet.couple_state WHERE stream_id = stream_key AND name = coalesce(couple, name) ORDER BY position LOOP
        IF c.shape <> couplet.shape(c.target, c.runtime -> 'written') THEN
            PERFORM couplet.fail(c.id, format('%s has changed since the couple was set up', c.definition ->> 'target'),
                                 format('run couplet run %s --couple-only once', stream), code => 'CP003');
        END IF;
        RETURN NEXT c;
    END LOOP;
    IF NOT FOUND AND couple IS NOT NULL THEN
        PERFORM couplet.fail(NULL, format('the stream %s has no couple %s', to_json(stream), to_json(couple)), 'couplet.couples lists them');
    END IF;
END $$;

CREATE OR REPLACE FUNCTION couplet.couple(
    stream text, couple text DEFAULT NULL, allow_deletes boolean DEFAULT false, force boolean DEFAULT false, "full" boolean DEFAULT false)
RETURNS TABLE (name text, target text, inserted bigint, updated bigint, deleted bigint, adopted bigint,
               overridden bigint, excluded bigint, held bigint, waiting bigint)
LANGUAGE plpgsql AS $$
DECLARE
    started constant timestamptz := clock_timestamp();
    running constant jsonb := coalesce(nullif(current_setting('couplet.running', true), ''), '[]');
    reports jsonb;
BEGIN
    IF running ? stream THEN
        RETURN; -- A trigger that this very stream's run fired.
    END IF;
    PERFORM couplet.lock_stream(stream);
    PERFORM FROM couplet.find_couples(stream, couple);
    PERFORM set_config('couplet.running', (running || to_jsonb(stream))::text, true);
    SELECT couplet.merge(s.id, jsonb_strip_nulls(jsonb_build_object(
        'sql', true, 'couples', CASE WHEN couple IS NOT NULL THEN ARRAY[couple] END,
        'allow_deletes', nullif(allow_deletes, false), 'force', nullif(force, false), 'full', nullif("full", false))))
    INTO reports FROM couplet.stream_tables s WHERE s.name = stream;
    PERFORM set_config('couplet.running', running::text, true);
    INSERT INTO couplet.runs (stream, command, status, started_at, couples) VALUES (stream, 'sql', 'done', started, reports);
    PERFORM couplet.prune_history(stream);
    RETURN QUERY SELECT * FROM jsonb_to_recordset(reports) AS r (
        name text, target text, inserted bigint, updated bigint, deleted bigint, adopted bigint, overridden bigint, excluded bigint, held bigint, waiting bigint);
END $$;

CREATE OR REPLACE FUNCTION couplet.overrides(stream text, couple text DEFAULT NULL, scope jsonb DEFAULT NULL)
RETURNS TABLE (couple_name text, kind text, handle text[], "column" text, local text, upstream text, reason text)
LANGUAGE plpgsql STABLE
SET datestyle = 'ISO, YMD' SET intervalstyle = postgres SET extra_float_digits = 1 SET jit = off SET work_mem = '256MB' SET row_security = off AS $$
DECLARE
    c couplet.couple_state;
BEGIN
    FOR c IN SELECT * FROM couplet.find_couples(stream, couple) LOOP
        RETURN QUERY EXECUTE format('SELECT $1, * FROM couplet.couple_%s_differences($2)', c.id)
        USING c.name, jsonb_strip_nulls(jsonb_build_object('scope', scope));
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION couplet.in_scope(slice jsonb, scope jsonb) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT bool_and(slice ->> key IS NOT DISTINCT FROM value) FROM jsonb_each_text(scope) $$;
