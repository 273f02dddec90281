-- What is kept of a run besides its counts.

-- How many rows a step lists in pg_temp.couplet_changes. NULL is all of them.
CREATE OR REPLACE FUNCTION couplet.most_shown(options jsonb) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$ SELECT CASE WHEN NOT options ? 'plan' THEN coalesce((options ->> 'sample')::bigint, 0) END $$;

-- The changes that this transaction's merges have listed, with long values cut.
CREATE OR REPLACE FUNCTION couplet.sample() RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    IF to_regclass('pg_temp.couplet_changes') IS NULL THEN
        RETURN NULL;
    END IF;
    RETURN (
        SELECT jsonb_agg(jsonb_build_object('couple', c.name, 'action', action, 'handle', handle, 'reason', reason, 'cells', (
                   SELECT jsonb_agg(jsonb_build_object('column', cells[i][1], 'before', couplet.cut(cells[i][2]), 'after', couplet.cut(cells[i][3])))
                   FROM generate_subscripts(cells, 1) i)) ORDER BY c.position, x.ctid)
        FROM pg_temp.couplet_changes x JOIN couplet.couple_state c ON c.id = x.couple_id);
END $$;

CREATE OR REPLACE FUNCTION couplet.cut(value text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT CASE WHEN length(value) > 1000 THEN left(value, 1000) || '...' ELSE value END $$;

-- Keeps the details of a run that has just been recorded, and drops those of all but the stream's latest hundred.
CREATE OR REPLACE FUNCTION couplet.keep_details(run couplet.runs, changes jsonb, approval jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    rejects jsonb;
BEGIN
    IF (run.refresh -> 'rejected')::bigint > 0 THEN
        SELECT jsonb_agg(to_jsonb(r) - 'cells' || jsonb_build_object('raw', couplet.cut(raw))) INTO rejects
        FROM (SELECT * FROM couplet.rejects WHERE stream = run.stream AND rejected_at = now() ORDER BY source, line LIMIT 100) r;
    END IF;
    IF num_nonnulls(changes, rejects, approval) > 0 THEN
        DELETE FROM couplet.run_details WHERE run_id = ANY (ARRAY(
            SELECT run_id FROM couplet.run_details
            WHERE stream = run.stream AND run_id <= (SELECT run_id FROM couplet.run_details WHERE stream = run.stream ORDER BY run_id DESC OFFSET 99 LIMIT 1)
            FOR UPDATE SKIP LOCKED));
        INSERT INTO couplet.run_details VALUES (run.id, CASE WHEN run.command <> 'release' THEN run.stream END, changes, rejects, approval);
    END IF;
END $$;

-- Sums up what a merge is about to be given, and the couples' settings. Rows that a refresh removed and added
-- again cancel out, so the sum does not depend on the fingerprints, or on the order of the rows.
CREATE OR REPLACE FUNCTION couplet.delivery_digest(stream text, options jsonb) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    s constant couplet.stream_tables := (SELECT x FROM couplet.stream_tables x WHERE name = stream);
    rel constant regclass := to_regclass(quote_ident(s.table_schema) || '.' || quote_ident(s.table_name));
    cells constant text := (SELECT string_agg(format('r.%I', attname), ', ' ORDER BY attname) FROM pg_attribute
                            WHERE attrelid = rel AND attnum > 0 AND NOT attisdropped AND attname <> '_couplet_row');
    seen constant bigint := (SELECT coalesce(min(seen_row), 0) FROM couplet.couple_state WHERE stream_id = s.id);
    total constant text := '(SELECT coalesce(sum(hashtextextended(ROW(%s)::text, 0)), 0) FROM %s r WHERE %s)';
    sums text[] := ARRAY(SELECT format(total, 'r.*', format('couplet.couple_%s_source()', id), 'true')
                         FROM couplet.couple_state WHERE stream_id = s.id AND definition ? 'from' AND digest <> '' ORDER BY position);
    digest text;
BEGIN
    IF rel IS NOT NULL THEN
        sums := sums || concat(format(total, cells, rel, CASE WHEN s.managed THEN 'r._couplet_row > $1' ELSE 'true' END),
            CASE WHEN s.managed AND options ? 'removed' THEN ' - ' || format(total, cells, 'pg_temp.couplet_removed_' || s.id, 'r._couplet_row <= $1') END);
    END IF;
    EXECUTE format('SELECT md5(ROW(%s)::text)', array_to_string('$2'::text || sums, ', ')) INTO digest
    USING seen, ARRAY(SELECT definition FROM couplet.couple_state WHERE stream_id = s.id ORDER BY position);
    RETURN digest;
END $$;
