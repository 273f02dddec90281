-- Keeps a stream table as its fingerprints and the couples' bases say that it is.
CREATE OR REPLACE FUNCTION couplet.refuse_write() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    IF pg_catalog.current_setting('couplet.loading', true) IS DISTINCT FROM TG_RELID::text THEN
        -- A subscription copies what Couplet wrote on the publisher.
        IF NOT EXISTS (SELECT FROM pg_catalog.pg_stat_subscription WHERE pid = pg_catalog.pg_backend_pid()) THEN
            RAISE insufficient_privilege USING
                MESSAGE = format('%I.%I is a stream table, which only Couplet writes', TG_TABLE_SCHEMA, TG_TABLE_NAME),
                HINT = 'Edit the target table instead, or deliver a corrected file.';
        END IF;
    END IF;
    RETURN NULL;
END $$;

-- A type's name as the JSON form of catalog.Type, or NULL if it names none that a column can have.
-- The name is parsed and never run, so its modifiers go through the type's own function for them.
CREATE FUNCTION couplet.resolve_type(spelling text) RETURNS json
LANGUAGE plpgsql STABLE AS $$
DECLARE
    modifiers constant text := substring(spelling FROM '\(([^()]*)\)');
    modifier integer := -1;
    declared text;
    t pg_type;
BEGIN
    SELECT * INTO t FROM pg_type WHERE oid = to_regtype(spelling) AND typtype <> 'p';
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    IF modifiers IS NOT NULL AND t.typmodin <> 0 AND t.typname NOT IN ('interval', '_interval') THEN
        EXECUTE format('SELECT %s(%L::cstring[])', t.typmodin, '{' || modifiers || '}') INTO modifier;
    END IF;
    declared := format_type(t.oid, modifier);
    WHILE t.typtype = 'd' LOOP
        modifier := t.typtypmod;
        SELECT * INTO t FROM pg_type WHERE oid = t.typbasetype;
    END LOOP;
    RETURN json_build_object(
        'declared', declared, 'sized', format_type(t.oid, modifier), 'plain', format_type(t.oid, -1),
        'builtin', CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace THEN t.typname END,
        'modifier', modifier, 'enum', t.typtype = 'e');
EXCEPTION WHEN syntax_error_or_access_rule_violation OR data_exception OR feature_not_supported OR invalid_schema_name THEN
    RETURN NULL;
END $$;

-- Creates a schema that was seen to be missing, unless another stream's first run gets there first.
CREATE FUNCTION couplet.create_schema(name text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE SCHEMA %I', name);
EXCEPTION WHEN duplicate_schema OR unique_violation THEN
    NULL;
END $$;

-- The places of the texts that a type refuses. jsonb_to_record reads as COPY does, where a cast would cut a long string,
-- but would take the text of a JSON value for a string.
CREATE FUNCTION couplet.unreadable(texts text[], type text, is_json boolean) RETURNS SETOF bigint
LANGUAGE plpgsql AS $$
DECLARE
    probe constant text := format(CASE WHEN is_json THEN 'SELECT $1::%s' ELSE 'SELECT v FROM jsonb_to_record(jsonb_build_object(''v'', $1)) AS r (v %s)' END, type);
    candidate text;
    places bigint[];
BEGIN
    FOR candidate, places IN SELECT t, array_agg(place) FROM unnest(texts) WITH ORDINALITY u (t, place) GROUP BY t LOOP
        BEGIN
            EXECUTE probe USING candidate;
        EXCEPTION WHEN OTHERS THEN
            RETURN QUERY SELECT unnest(places);
        END;
    END LOOP;
END $$;

CREATE OR REPLACE VIEW couplet.rejects AS
SELECT s.name AS stream, r.rejected_at, r.source, r.line, r."column", r.reason, r.raw, r.cells
FROM couplet.rejected_rows r JOIN couplet.table_state t ON t.id = r.table_id JOIN couplet.stream_state s ON s.id = t.stream_id
UNION ALL
SELECT s.name, r.rejected_at, coalesce(r.source, 'couple ' || c.name), coalesce(r.line, 0), r."column", r.reason, r.handle, NULL
FROM couplet.refused_rows r JOIN couplet.couple_state c ON c.id = r.couple_id JOIN couplet.stream_state s ON s.id = c.stream_id;
