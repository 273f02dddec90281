-- What is kept of a run besides its counts.

-- The changes that this transaction's merges have listed, with long values cut.
CREATE FUNCTION couplet.sample() RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    IF to_regclass('pg_temp.couplet_listed') IS NULL THEN
        RETURN NULL;
    END IF;
    RETURN (
        SELECT jsonb_agg(jsonb_build_object('couple', c.name, 'table', relation, 'action', action, 'handle', handle, 'reason', reason, 'cells', couplet.cells_as_json(cells))
                         ORDER BY c.position, x.ctid)
        FROM pg_temp.couplet_listed x JOIN couplet.couple_state c ON c.id = x.couple_id);
END $$;

CREATE FUNCTION couplet.cells_as_json(cells text[]) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_agg(jsonb_build_object('column', cells[i][1], 'before', couplet.shorten(cells[i][2]), 'after', couplet.shorten(cells[i][3])))
    FROM generate_subscripts(cells, 1) i
$$;

CREATE FUNCTION couplet.shorten(value text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT CASE WHEN length(value) > 1000 THEN left(value, 1000) || '...' ELSE value END $$;

-- Keeps the details of a run that has just been recorded, and drops those of all but the stream's latest hundred.
CREATE FUNCTION couplet.keep_details(run couplet.runs, changes jsonb, approval jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    rejects jsonb;
BEGIN
    IF (run.refresh -> 'rejected')::bigint > 0 THEN
        SELECT jsonb_agg(to_jsonb(r) - 'cells' || jsonb_build_object('raw', couplet.shorten(raw))) INTO rejects
        FROM (SELECT * FROM couplet.rejects WHERE stream = run.stream AND rejected_at = now() ORDER BY source, line LIMIT 100) r;
    END IF;
    IF num_nonnulls(changes, rejects, approval) > 0 THEN
        DELETE FROM couplet.run_details WHERE run_id = ANY (ARRAY(
            SELECT run_id FROM couplet.run_details
            WHERE stream = run.stream AND run_id <= (SELECT run_id FROM couplet.run_details WHERE stream = run.stream ORDER BY run_id DESC OFFSET 99 LIMIT 1)
            FOR UPDATE SKIP LOCKED));
        INSERT INTO couplet.run_details VALUES (run.id, CASE WHEN couplet.follows_upstream(run.command) THEN run.stream END, changes, rejects, approval);
    END IF;
END $$;

-- Sums up what a merge is about to be given, and the couples' settings. Rejected rows count, since they decide which
-- missing rows stay. Rows that a refresh removed and added again cancel out, so the sum does not depend on
-- the fingerprints, or on the order of the rows.
CREATE FUNCTION couplet.delivery_digest(stream_name text, options couplet.merge_options) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    stream constant integer := (SELECT id FROM couplet.stream_state WHERE name = stream_name);
    total constant text := '(SELECT coalesce(sum(hashtextextended(ROW(%s)::text, 0)), 0) FROM %s delivered WHERE %s)';
    sums text[] := ARRAY(
        SELECT format(total, 'delivered.*', format('couplet.upstream_rows(%s, NULL::couplet.couple_%1$s_row)', id), 'true')
        FROM couplet.couple_state WHERE stream_id = stream AND definition ? 'from' AND digest <> '' ORDER BY position);
    stream_table couplet.table_state;
    cells text;
    seen bigint;
    digest text;
BEGIN
    FOR stream_table IN SELECT * FROM couplet.table_state t WHERE stream_id = stream AND couplet.relation_of(t) IS NOT NULL ORDER BY position LOOP
        SELECT string_agg(format('delivered.%I', attname), ', ' ORDER BY attname) INTO cells FROM pg_attribute
        WHERE attrelid = couplet.relation_of(stream_table) AND attnum > 0 AND NOT attisdropped AND attname <> '_couplet_row';
        SELECT coalesce(min(seen_row), 0) INTO seen FROM couplet.couple_state WHERE table_id = stream_table.id;
        sums := sums || concat(
            format(total, cells, couplet.relation_of(stream_table), CASE WHEN stream_table.managed THEN '_couplet_row > ' || seen ELSE 'true' END),
            CASE WHEN stream_table.managed AND (couplet.options_for_table(options, stream_table.id)).removed
                 THEN ' - ' || format(total, cells, 'pg_temp.couplet_removed_' || stream_table.id, '_couplet_row <= ' || seen) END,
            ' + ' || format(total, 'delivered.raw, delivered.cells, delivered.slice', 'couplet.rejected_rows', 'table_id = ' || stream_table.id));
    END LOOP;
    -- The settings are spelled as format 2 had them, so that an approval outlasts the upgrade. Neither limit alters what is written.
    EXECUTE format('SELECT md5(ROW(%s)::text)', array_to_string('$1'::text || sums, ', ')) INTO digest
    USING ARRAY(SELECT '{"adopt": "local"}' || (definition - '{max_blank,max_overrides,variables}'::text[]) FROM couplet.couple_state WHERE stream_id = stream ORDER BY position);
    RETURN digest;
END $$;
