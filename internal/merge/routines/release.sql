-- A release is a merge between these two functions. Its items, which are the differences that it is about, are in pg_temp.couplet_release_items.

-- Finds the items of a release, and returns the options handles and picks for its merge. The argument picks is a list of types.Pick, or NULL for all rows.
-- The row of a pick with a digest is locked before that is compared, so it cannot change between the comparison and the write.
CREATE FUNCTION couplet.begin_release(stream_name text, options couplet.merge_options, picks jsonb) RETURNS jsonb
LANGUAGE plpgsql
SET search_path = pg_catalog SET timezone = 'UTC' SET datestyle = 'ISO, YMD' SET intervalstyle = postgres SET extra_float_digits = 1
SET jit = off SET work_mem = '256MB' SET row_security = off AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.find_couples(stream_name, options.couples[1]) x);
    handles constant jsonb := jsonb_path_query_array(picks, '$[*].handle');
    all_cells constant jsonb := jsonb_path_query_array(c.runtime, '$.cells[*].column');
BEGIN
    PERFORM couplet.use_settings(c), couplet.require_grants(ARRAY[c.id]);
    PERFORM couplet.temp_table('couplet_release_items', 'number bigint, kind text, handle text[], "column" text, identity text, reason text');
    IF picks IS NULL THEN
        INSERT INTO pg_temp.couplet_release_items (kind, handle, "column", identity)
        SELECT kind, handle, "column", identity FROM couplet.differences(c, options.scope)
        WHERE CASE kind WHEN 'override' THEN options.release_column IS NULL OR couplet.selects(c.runtime -> 'cells', options.release_column, "column")
                        WHEN 'held' THEN options.release_column IS NULL
                        WHEN 'exclusion' THEN options.exclusions END;
        RETURN '{}';
    END IF;

    PERFORM couplet.temp_table('couplet_picks', 'number bigint, handle text[], state text, present boolean, locked boolean, "column" text, exclusion boolean, digest text');
    EXECUTE format($sql$
        INSERT INTO pg_temp.couplet_picks
        SELECT found.*, pick ->> 'column', pick ? 'exclusion', pick ->> 'digest'
        FROM couplet.couple_%s_lock_picks($1, $3) found JOIN jsonb_array_elements($2) WITH ORDINALITY given (pick, number) USING (number)$sql$, c.id)
    USING handles, picks, jsonb_path_query_array(picks, '$[*] ? (exists(@.digest)).handle');
    ANALYZE pg_temp.couplet_picks;
    PERFORM set_config('couplet.holds_rows', 'on', true) WHERE picks @? '$[*].digest';
    IF options.handle_must_exist AND EXISTS (SELECT FROM pg_temp.couplet_picks WHERE state IS NULL) THEN
        PERFORM couplet.fail(c.id, 'upstream has never had a row with the handle ' || (handles -> 0)::text, 'couplet overrides lists what can be released');
    END IF;

    INSERT INTO pg_temp.couplet_release_items
    SELECT pick.number, coalesce(found.kind, meant.kind), pick.handle, coalesce(found."column", pick."column"), found.identity,
        CASE WHEN found.kind IS NULL OR pick.digest IS NOT NULL AND pick.present = pick.exclusion THEN
                 CASE WHEN pick.state IS NULL THEN 'the couple has no such row'
                      WHEN meant.kind = 'exclusion' THEN CASE WHEN pick.present THEN 'the row is in the target again' ELSE 'it is not an exclusion now' END
                      WHEN NOT pick.present THEN 'the row is not in the target'
                      WHEN meant.kind = 'held' THEN CASE WHEN pick.state = 'synced' THEN 'the row is upstream again' ELSE 'the row is not held now' END
                      WHEN meant.kind = 'override' THEN 'the cell has no override now'
                      ELSE 'the row has no override now' END
             WHEN bool_or(found.digest <> pick.digest) OVER (PARTITION BY pick.number) THEN 'it has changed since it was listed'
             WHEN pick.digest IS NOT NULL AND NOT pick.locked THEN 'another transaction is changing the row' END
    FROM pg_temp.couplet_picks pick
    CROSS JOIN LATERAL (
        SELECT CASE WHEN pick."column" IS NOT NULL THEN 'override' WHEN pick.exclusion THEN 'exclusion' WHEN pick.digest IS NOT NULL THEN 'held' END AS kind) meant
    LEFT JOIN couplet.differences(c, options.scope, handles) found ON found.handle = pick.handle AND (
        found.kind = meant.kind AND found."column" IS NOT DISTINCT FROM pick."column"
        OR pick.digest IS NULL AND couplet.selects(c.runtime -> 'cells', pick."column", found."column")
        OR pick.digest IS NULL AND pick."column" IS NULL AND found.kind IN ('override', 'held'));

    -- A pick of a row with no digest takes all that the row has. One with a digest takes only the difference that was listed.
    RETURN (
        SELECT jsonb_build_object('handles', coalesce(jsonb_agg(handle), '[]'), 'picks', coalesce(jsonb_object_agg(handle::text, released), '{}'))
        FROM (SELECT handle, jsonb_build_object(
                  'cells', CASE WHEN bool_or("column" IS NULL AND digest IS NULL) THEN all_cells ELSE jsonb_agg("column") END,
                  'row', bool_or("column" IS NULL AND (digest IS NULL OR NOT exclusion)),
                  'exclusion', bool_or(exclusion)) AS released
              FROM pg_temp.couplet_picks
              WHERE digest IS NULL OR number IN (SELECT number FROM pg_temp.couplet_release_items WHERE reason IS NULL)
              GROUP BY handle) picked);
END $$;

-- Says from the plan and the base what became of each item, as a types.ReleaseReport that lists up to a number of them.
CREATE FUNCTION couplet.end_release(stream_name text, options couplet.merge_options, most bigint) RETURNS jsonb
LANGUAGE plpgsql
SET search_path = pg_catalog SET timezone = 'UTC' SET datestyle = 'ISO, YMD' SET intervalstyle = postgres SET extra_float_digits = 1
SET jit = off SET work_mem = '256MB' SET enable_nestloop = off AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.find_couples(stream_name, options.couples[1]) x);
    verdicts constant text := (SELECT string_agg(cell ->> 'verdict', ', ') FROM jsonb_array_elements(c.runtime -> 'cells') cell);
    report jsonb;
BEGIN
    PERFORM couplet.use_settings(c);
    EXECUTE format($sql$
        WITH outcome AS (
            SELECT DISTINCT ON (item.ctid) item.ctid AS position, item.number, item.kind, item.handle, item."column", CASE
                WHEN item.reason IS NOT NULL THEN item.reason
                WHEN base.state IS NULL THEN NULL -- The release deleted the held row, or forgot an exclusion that had left upstream.
                WHEN item.kind = 'held' THEN coalesce(base.reason, 'the row is not held now')
                WHEN plan.action = 'wait' THEN plan.reason || CASE WHEN item.kind = 'exclusion' THEN ', so the row now waits' ELSE '' END
                WHEN plan.action IS NULL THEN 'the row is waiting for a run'
                WHEN item.kind = 'exclusion' THEN CASE WHEN plan.action <> 'insert' THEN coalesce(plan.reason, 'the row is in the target again') END
                ELSE CASE plan.verdicts[array_position($1, coalesce(merged.name, item."column"))]
                    WHEN 'write' THEN NULL
                    WHEN 'keep' THEN NULL
                    WHEN 'blocked' THEN 'the row that its lookup gave no longer exists'
                    WHEN 'yield' THEN 'another couple controls the cell'
                    WHEN 'override' THEN CASE WHEN merged.name IS NULL THEN 'upstream has not given the cell a value yet' END -- Other parts keep theirs.
                    ELSE 'the row is not in the target' END END AS reason
            FROM pg_temp.couplet_release_items item
            CROSS JOIN LATERAL (SELECT CASE WHEN $3 <> '[]' THEN couplet.column_of_part($3, item."column") END) merged (name)
            LEFT JOIN (SELECT ROW(%2$s)::text AS identity, state, reason FROM couplet.base_%1$s WHERE revisit OR state <> 'synced') base USING (identity)
            LEFT JOIN (SELECT ROW(%2$s)::text AS identity, action, reason, ARRAY[%3$s]::couplet.verdict[] AS verdicts
                       FROM pg_temp.couplet_plan_%1$s) plan USING (identity))
        SELECT jsonb_build_object('done', count(*) - count(reason), 'left', count(reason), 'items', ARRAY(
            SELECT jsonb_strip_nulls(jsonb_build_object(
                'kind', kind, 'handle', handle, 'column', "column", 'status', CASE WHEN reason IS NULL THEN 'done' ELSE 'left' END, 'reason', reason))
            FROM (SELECT * FROM outcome ORDER BY reason IS NULL, number, position LIMIT $2) listed))
        FROM outcome$sql$, c.id, couplet.identity_list(c), verdicts)
    INTO report USING couplet.cell_columns(c), most, jsonb_path_query_array(c.runtime, '$.cells[*] ? (exists(@.merge))');
    RETURN report;
END $$;
