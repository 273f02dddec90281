-- What users call and query from SQL.

CREATE OR REPLACE VIEW couplet.streams AS
SELECT s.name, t.source, quote_ident(t.table_schema) || '.' || quote_ident(t.table_name) AS stream_table, t.load, t.scope,
       ARRAY(SELECT couplet.mask(unnest(s.assertions), s.variables)) AS assertions, s.timezone
FROM couplet.stream_state s JOIN couplet.table_state t ON t.stream_id = s.id;

CREATE OR REPLACE VIEW couplet.couples AS
SELECT s.name AS stream, c.name, c.position, c.target, ARRAY(SELECT jsonb_array_elements_text(c.definition -> 'handle')) AS handle,
       ARRAY(SELECT jsonb_array_elements_text(c.runtime -> 'synced')) AS columns, couplet.mask(c.runtime ->> 'source', c.definition -> 'variables') AS source,
       couplet.mask(c.definition - 'variables', c.definition -> 'variables') AS definition, c.behind,
       (SELECT coalesce(sum(known), 0)::bigint FROM couplet.slice_state WHERE couple_id = c.id) AS upstream_rows,
       'couplet.couple_' || c.id || '_*' AS functions
FROM couplet.couple_state c JOIN couplet.stream_state s ON s.id = c.stream_id;

-- The couples of a stream, or the one that is named. It refuses names that it does not know.
CREATE FUNCTION couplet.find_couples(stream text, couple text) RETURNS SETOF couplet.couple_state
LANGUAGE plpgsql STABLE ROWS 2 AS $$
DECLARE
    stream_key constant integer := (SELECT id FROM couplet.stream_state WHERE name = stream);
BEGIN
    IF stream_key IS NULL THEN
        PERFORM couplet.fail(NULL, format('there is no stream %s', to_json(stream)), 'couplet.streams lists those that couplet run has set up');
    END IF;
    RETURN QUERY SELECT * FROM couplet.couple_state WHERE stream_id = stream_key AND name = coalesce(couple, name) ORDER BY position;
    IF NOT FOUND AND couple IS NOT NULL THEN
        PERFORM couplet.fail(NULL, format('the stream %s has no couple %s', to_json(stream), to_json(couple)), 'couplet.couples lists them');
    END IF;
END $$;

-- Refuses a couple whose functions were generated for the target as it no longer is.
CREATE FUNCTION couplet.require_current(stream text, c couplet.couple_state) RETURNS void
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF c.shape <> couplet.target_fingerprint(c.target, c.runtime -> 'written') THEN
        PERFORM couplet.fail(c.id, format('%s has changed since the couple was set up', c.definition ->> 'target'),
                             format('run couplet run %s --couple-only once', stream), 'CP003');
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
    callers_merge constant text := coalesce(current_setting('couplet.journal_merge', true), '');
    options couplet.merge_options := couplet.default_options();
    reports jsonb;
    run couplet.runs;
    detail text;
    hint text;
    context text;
BEGIN
    IF running ? stream THEN
        RETURN; -- A trigger that this very stream's run fired.
    END IF;
    PERFORM couplet.lock_stream(stream);
    PERFORM couplet.require_current(stream, c) FROM couplet.find_couples(stream, couple) c;
    options.from_sql := true;
    options.couples := CASE WHEN couple IS NOT NULL THEN ARRAY[couple] END;
    options.allow_deletes := allow_deletes IS TRUE;
    options.force := force IS TRUE;
    options.full := "full" IS TRUE;
    PERFORM set_config('couplet.running', (running || to_jsonb(stream))::text, true);
    PERFORM couplet.begin_journal(stream);
    BEGIN
        reports := couplet.merge(stream, options);
    EXCEPTION WHEN OTHERS OR query_canceled OR assert_failure THEN
        GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT, context = PG_EXCEPTION_CONTEXT;
        PERFORM couplet.raise_masked(stream, SQLSTATE, SQLERRM, detail, hint, context);
        RAISE;
    END;
    PERFORM set_config('couplet.running', running::text, true);
    INSERT INTO couplet.runs (stream, command, status, started_at, couples) VALUES (stream, 'sql', 'done', started, reports) RETURNING * INTO run;
    PERFORM couplet.close_journal(run), couplet.prune_history(stream), set_config('couplet.journal_merge', callers_merge, true);
    RETURN QUERY SELECT * FROM jsonb_to_recordset(reports) AS r (
        name text, target text, inserted bigint, updated bigint, deleted bigint, adopted bigint, overridden bigint, excluded bigint, held bigint, waiting bigint);
END $$;

CREATE OR REPLACE FUNCTION couplet.overrides(stream text, couple text DEFAULT NULL, scope jsonb DEFAULT NULL)
RETURNS TABLE (couple_name text, kind text, handle text[], "column" text, local text, upstream text, reason text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT d.couple_name, d.kind, d.handle, d."column", d.local, d.upstream, d.reason FROM couplet.overrides_with_digests(stream, couple, scope) d;
END $$;
-- It has its owner's rights, so that a reviewer needs none on the tables that hold the configuration.
REVOKE EXECUTE ON FUNCTION couplet.overrides FROM PUBLIC;

CREATE OR REPLACE FUNCTION couplet.conflicts(stream text, couple text DEFAULT NULL, scope jsonb DEFAULT NULL)
RETURNS TABLE (couple_name text, handle text[], "column" text, local text, upstream text, earlier text, changed_at timestamptz, run_id bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT d.couple_name, d.handle, d."column", d.local, d.upstream, d.earlier, d.changed_at, d.run_id
    FROM couplet.overrides_with_digests(stream, couple, scope, only_conflicts => true) d;
END $$;
REVOKE EXECUTE ON FUNCTION couplet.conflicts FROM PUBLIC;

-- The columns of couplet.overrides cannot change, since users' views may depend on them.
-- The last three here are those of a conflict, and otherwise NULL.
CREATE FUNCTION couplet.overrides_with_digests(stream text, couple text, scope jsonb, only_conflicts boolean DEFAULT false)
RETURNS TABLE (couple_name text, kind text, handle text[], "column" text, local text, upstream text, reason text, digest text,
               earlier text, changed_at timestamptz, run_id bigint)
LANGUAGE plpgsql STABLE SET work_mem = '256MB' SET jit = off AS $$
DECLARE
    c couplet.couple_state;
    has_conflicts boolean;
BEGIN
    FOR c IN SELECT * FROM couplet.find_couples(stream, couple) LOOP
        PERFORM couplet.require_current(stream, c);
        has_conflicts := couplet.has_conflicts(c.id);
        RETURN QUERY SELECT c.name, d.kind, d.handle, d."column", d.local, d.upstream, d.reason, d.digest, conflict.*
        FROM couplet.differences(c, jsonb_strip_nulls(scope), only_conflicting_rows => only_conflicts) d
        LEFT JOIN LATERAL ( -- A lookup for each keeps the order.
            SELECT stored.earlier, stored.changed_at, stored.run_id FROM couplet.conflicting_cells stored
            WHERE has_conflicts AND d.kind = 'override' AND (stored.couple_id, stored.handle, stored."column") = (c.id, d.handle, d."column")
              AND stored.local IS NOT DISTINCT FROM d.local OFFSET 0) conflict ON true
        WHERE NOT only_conflicts OR conflict.changed_at IS NOT NULL;
    END LOOP;
END $$;

CREATE FUNCTION couplet.differences(c couplet.couple_state, scope jsonb, handles jsonb DEFAULT NULL, only_conflicting_rows boolean DEFAULT false)
RETURNS SETOF couplet.difference
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog SET timezone = 'UTC' SET datestyle = 'ISO, YMD' SET intervalstyle = postgres SET extra_float_digits = 1
SET jit = off SET row_security = off AS $$
BEGIN
    PERFORM couplet.use_settings(c), couplet.use_row_security();
    RETURN QUERY EXECUTE format('SELECT * FROM couplet.couple_%s_%s($1, $2)', c.id, CASE WHEN only_conflicting_rows THEN 'conflicting_rows' ELSE 'differences' END)
    USING scope, handles;
    PERFORM couplet.require_all_rows('{}');
END $$;

-- As much of find_couples as a role that may only read the journal needs.
CREATE FUNCTION couplet.find_couple_ids(stream text, couple text) RETURNS TABLE (id integer, stream_id integer, name text)
LANGUAGE sql STABLE ROWS 2 SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$ SELECT id, stream_id, name FROM couplet.find_couples($1, $2) $$;

-- PostgreSQL inlines it, so a condition on run_id or at reads only those runs' changes.
CREATE OR REPLACE FUNCTION couplet.changes(stream text, couple text DEFAULT NULL)
RETURNS TABLE (run_id bigint, at timestamptz, couple_name text, action text, handle text[], "column" text, before text, after text)
LANGUAGE sql STABLE AS $$
    SELECT step.run_id, step.at, c.name, changes.action, cell.*
    FROM couplet.find_couple_ids($1, $2) c
    JOIN couplet.journal_steps step ON step.stream_id = c.stream_id AND step.couple_id = c.id AND step.relation IS NULL
    JOIN couplet.journal changes ON changes.step = step.id
    CROSS JOIN couplet.unpack_changes(changes.handles, changes.cells) cell
$$;

-- A row of the journal, as one row for each cell, or for each handle if it has no cells.
CREATE FUNCTION couplet.unpack_changes(handles text[], cells text[]) RETURNS TABLE (handle text[], "column" text, before text, after text)
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    number integer := 0;
BEGIN
    FOREACH handle SLICE 1 IN ARRAY handles LOOP
        number := number + 1;
        FOR cell IN 1..coalesce(array_length(cells, 2), 1) LOOP
            "column" := cells[number][cell][1];
            before := cells[number][cell][2];
            after := cells[number][cell][3];
            RETURN NEXT;
        END LOOP;
    END LOOP;
END $$;

CREATE FUNCTION couplet.in_scope(slice jsonb, scope jsonb) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT bool_and(slice ->> key IS NOT DISTINCT FROM value) FROM jsonb_each_text(scope) $$;
