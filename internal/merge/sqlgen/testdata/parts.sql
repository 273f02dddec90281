CREATE FUNCTION couplet.couple_1_upstream() RETURNS SETOF couplet.couple_1_row AS $$
    -- What upstream says: the source's rows, in the target's types.
    SELECT ("emp_no")::integer AS "handle:emp_no",
           ("settings")::jsonb AS "value:settings",
           ("tags")::text[] AS "value:tags",
           '{}'::text AS slice, _couplet_row AS source_row
    FROM "couplet_data"."hr" AS "hr"
$$;

CREATE FUNCTION couplet.couple_1_base(revisit boolean DEFAULT false) RETURNS SETOF couplet.base_1 AS $$
    -- What upstream last said: the stored entries and, for the other rows, the stream table as the couple last saw it.
    SELECT * FROM couplet.base_1
    UNION ALL
    SELECT upstream."handle:emp_no", upstream."value:settings", upstream."value:tags",
            upstream.slice, 'synced'::text AS state, $1 AS revisit, false AS leaving, false AS rewritten, false AS undo, NULL::text, NULL::text[], NULL::jsonb, NULL::text[]
    FROM couplet.couple_1_upstream() upstream
    WHERE upstream.source_row <= (SELECT seen_row FROM couplet.couple_state WHERE id = 1)
      AND NOT EXISTS (SELECT FROM couplet.base_1 entry WHERE entry."handle:emp_no" = upstream."handle:emp_no")
$$;

CREATE FUNCTION couplet.couple_1_removed(revisit boolean DEFAULT false) RETURNS SETOF couplet.base_1 AS $$
    -- The base of the rows that this transaction's refresh removed from the stream table.
    SELECT upstream."handle:emp_no", upstream."value:settings", upstream."value:tags",
            upstream.slice, 'synced'::text AS state, $1 AS revisit, false AS leaving, false AS rewritten, false AS undo, NULL::text, NULL::text[], NULL::jsonb, NULL::text[]
    FROM (
    SELECT ("emp_no")::integer AS "handle:emp_no",
           ("settings")::jsonb AS "value:settings",
           ("tags")::text[] AS "value:tags",
           '{}'::text AS slice, _couplet_row AS source_row
    FROM pg_temp.couplet_removed_1 AS "hr") upstream
    WHERE upstream.source_row <= (SELECT seen_row FROM couplet.couple_state WHERE id = 1)
$$;

CREATE FUNCTION couplet.couple_1_find_rows(bigint, text[]) RETURNS SETOF couplet.couple_1_row AS $$ #variable_conflict use_column
-- The source's rows, up to a number, that have some identities.
BEGIN
    RETURN QUERY SELECT * FROM (
        SELECT * FROM couplet.couple_1_upstream() WHERE ("handle:emp_no") IN (SELECT "handle:emp_no"::integer AS "handle:emp_no" FROM unnest($2) wanted ("handle:emp_no"))
        OFFSET 0) upstream WHERE source_row <= $1; -- Testing the number last spares the scan from taking each row apart.
END
$$;

CREATE FUNCTION couplet.couple_1_delta(options couplet.merge_options) RETURNS void AS $$ #variable_conflict use_column
-- Collects the rows that need a decision. A row of the delta has upstream's values, or no slice if it has left upstream.
<<run>> DECLARE
    options ALIAS FOR $1;
    seen constant bigint := (SELECT seen_row FROM couplet.couple_state WHERE id = 1);
    last constant bigint := (SELECT last_row FROM couplet.table_state WHERE id = 1);
    loaded constant couplet.table_options := couplet.options_for_table(options, 1);
    wanted record;
BEGIN
    IF run.options.first_load THEN -- Every row of the stream table is inserted, so it serves as both the delta and the plan.
        INSERT INTO pg_temp.couplet_counts (couple_id, slice, staged, added, inserted)
        SELECT 1, slice, count(*), count(*), count(*) FROM couplet.couple_1_upstream() GROUP BY slice;
        RETURN;
    END IF;
    -- An exclusion that left upstream and was inserted again is a local row. So is a kept row, if it is inserted after this.
    DELETE FROM couplet.base_1 base WHERE base.state = 'gone' AND EXISTS (SELECT FROM "public"."person" target WHERE target."emp_no" = base."handle:emp_no");
    DELETE FROM couplet.base_1 base WHERE base.state IN ('kept', 'ceded') AND NOT EXISTS (SELECT FROM "public"."person" target WHERE target."emp_no" = base."handle:emp_no");
    IF NOT run.loaded.removed AND run.seen >= run.last AND NOT EXISTS (SELECT FROM couplet.base_1 WHERE revisit) THEN
        RETURN;
    END IF;

    -- Pair the rows that the refresh added with those that it removed.
    PERFORM couplet.provide_removed_rows(run.loaded);
    INSERT INTO pg_temp.couplet_delta_1
    SELECT coalesce(upstream."handle:emp_no", base."handle:emp_no"), upstream."value:settings", upstream."value:tags", upstream.slice, upstream.source_row,
           base.slice, base."value:settings", base."value:tags"
    FROM (SELECT * FROM couplet.couple_1_upstream() upstream WHERE source_row > (SELECT run.seen) AND source_row <= (SELECT run.last)) upstream
    FULL JOIN couplet.couple_1_removed() base ON upstream."handle:emp_no" = base."handle:emp_no";

    -- An earlier row still counts if its entry is revisited, or if a new row has its handle.
    FOR wanted IN SELECT array_agg("handle:emp_no"::text) AS "handle:emp_no" FROM (SELECT *, row_number() OVER () AS number FROM (
        SELECT "handle:emp_no" FROM couplet.base_1 WHERE revisit
        UNION SELECT "handle:emp_no" FROM pg_temp.couplet_delta_1 WHERE base_slice IS NULL AND NOT run.options.duplicates_checked
    ) wanted WHERE run.seen > 0) numbered GROUP BY number / 2000000 LOOP
        INSERT INTO pg_temp.couplet_delta_1 SELECT * FROM couplet.couple_1_find_rows(run.seen, run.wanted."handle:emp_no") upstream;
    END LOOP;
    UPDATE couplet.base_1 base SET revisit = true FROM pg_temp.couplet_delta_1 delta
    WHERE delta.slice IS NULL AND delta."handle:emp_no" = base."handle:emp_no" AND base.state IN ('new', 'synced', 'excluded');
    PERFORM couplet.analyze_if_resized('pg_temp.couplet_delta_1', '"handle:emp_no"' || ', slice', indexed => EXISTS (SELECT FROM couplet.base_1));
    UPDATE couplet.base_1 base SET leaving = true WHERE base.revisit AND NOT EXISTS (SELECT FROM pg_temp.couplet_delta_1 delta WHERE delta."handle:emp_no" = base."handle:emp_no" AND delta.slice IS NOT NULL);

    PERFORM FROM pg_temp.couplet_delta_1 WHERE slice IS NOT NULL
    GROUP BY "handle:emp_no" HAVING count(*) > 1 OR num_nulls("handle:emp_no") > 0;
    IF FOUND THEN
        PERFORM couplet.refuse_handles(1);
    END IF;
    INSERT INTO pg_temp.couplet_counts (couple_id, slice, staged) SELECT 1, slice, 1 FROM pg_temp.couplet_delta_1 WHERE slice IS NOT NULL LIMIT 1;

    -- Rows that are back. One that was held, and deleted locally meanwhile, is new; an exclusion stays one.
    WITH back AS (
        SELECT base.ctid AS entry, base.slice, (base.state = 'gone') = (target.xmin IS NOT NULL) AS is_new
        FROM couplet.base_1 base LEFT JOIN "public"."person" target ON target."emp_no" = base."handle:emp_no"
        WHERE base.state IN ('held', 'kept', 'ceded', 'gone') AND EXISTS (SELECT FROM pg_temp.couplet_delta_1 delta WHERE delta."handle:emp_no" = base."handle:emp_no" AND delta.slice IS NOT NULL)
    ), marked AS (
        UPDATE couplet.base_1 base
        SET state = CASE WHEN back.is_new THEN 'new' WHEN base.state = 'gone' THEN 'excluded' ELSE 'synced' END, revisit = true, reason = NULL,
            unset = CASE WHEN back.is_new THEN ARRAY['settings', 'tags'] ELSE base.unset END, undo = base.undo AND NOT back.is_new
        FROM back WHERE base.ctid = back.entry)
    INSERT INTO pg_temp.couplet_counts (couple_id, slice, added) SELECT 1, slice, count(*) FROM back GROUP BY slice;
END
$$;

CREATE FUNCTION couplet.couple_1_lock_picks(jsonb, jsonb) RETURNS TABLE(number bigint, handle text[], state text, present boolean, locked boolean) AS $$ #variable_conflict use_column
-- Locks the rows of some of the handles, and returns for every handle its usual spelling and the state of its row.
<<run>> DECLARE
    handles ALIAS FOR $1;
    to_lock ALIAS FOR $2;
    busy record;
    locked_rows text[];
BEGIN
    -- It waits for one row at a time and keeps no lock meanwhile, so that it cannot deadlock with the application.
    FOR busy IN SELECT target.tableoid, target.ctid FROM "public"."person" target WHERE (target."emp_no") IN (SELECT (pick.handle ->> 0)::integer FROM jsonb_array_elements(run.to_lock) pick (handle)) AND target.xmax <> '0' LOOP
        EXIT WHEN NOT couplet.wait_for_row(jsonb_build_object(
            'target', '"public"."person"'::regclass::oid, 'table', run.busy.tableoid, 'row', run.busy.ctid, 'strength', 'NO KEY UPDATE'));
    END LOOP;
    run.locked_rows := ARRAY(
        SELECT ROW(target.tableoid, target.ctid)::text FROM "public"."person" target WHERE (target."emp_no") IN (SELECT (pick.handle ->> 0)::integer FROM jsonb_array_elements(run.to_lock) pick (handle)) FOR NO KEY UPDATE OF target SKIP LOCKED);

    RETURN QUERY
    SELECT DISTINCT ON (pick.number) pick.number,
        CASE WHEN base.state IS NULL THEN ARRAY(SELECT jsonb_array_elements_text(pick.handle)) ELSE ARRAY[base."handle:emp_no"::text] END,
        base.state, target.xmin IS NOT NULL, target.xmin IS NULL OR ROW(target.tableoid, target.ctid)::text IN (SELECT unnest(run.locked_rows))
    FROM jsonb_array_elements(run.handles) WITH ORDINALITY pick (handle, number)
    LEFT JOIN couplet.couple_1_base() base ON (base."handle:emp_no") = ((pick.handle ->> 0)::integer)
    LEFT JOIN "public"."person" target ON target."emp_no" = base."handle:emp_no"
    ORDER BY 1, 5;
END
$$;

CREATE FUNCTION couplet.couple_1_release(options couplet.merge_options) RETURNS void AS $$ #variable_conflict use_column
-- The delta of a release: the base of the selected rows, which the plan then writes back.
<<run>> DECLARE
    options ALIAS FOR $1;
BEGIN
        PERFORM couplet.temp_table('couplet_plan_1', $body$action couplet.action, reason text, blocked boolean,
            table_oid oid, row_ctid tid, row_xmin xid, was text, has_entry boolean, waited boolean, changed boolean, slice text, base_slice text, source_row bigint,
            before text[], "handle:emp_no" integer, "value:settings" jsonb, "value:tags" text[], "verdict:settings" couplet.verdict, "verdict:tags" couplet.verdict,
            "parts:settings" couplet.merged_cell, "parts:tags" couplet.merged_cell, in_conflict boolean DEFAULT false$body$); -- couplet.end_release reads it, even if the delta is empty.
    PERFORM couplet.revisit(1, 'base', $body$((run.options).handles IS NULL OR (base."handle:emp_no") IN (SELECT (pick.handle ->> 0)::integer FROM jsonb_array_elements((run.options).handles) pick (handle))) AND ((run.options).scope IS NULL OR couplet.in_scope(base.slice::jsonb, (run.options).scope))
            AND NOT EXISTS (SELECT FROM "public"."person" target WHERE target."emp_no" = base."handle:emp_no" AND NOT (CASE WHEN 'settings' = ANY (base.unset) THEN NOT target."settings" IS NULL ELSE target."settings" IS DISTINCT FROM base."value:settings" AND (base.rewritten AND target."settings" IS NOT DISTINCT FROM base."stored:settings") IS NOT TRUE AND couplet.has_edited_parts('keys', (base."value:settings")::text, target."settings"::text, (CASE WHEN base.rewritten THEN base."stored:settings" ELSE base."value:settings" END)::text) END
            OR CASE WHEN 'tags' = ANY (base.unset) THEN NOT target."tags" IS NULL ELSE (target."tags")::text COLLATE "C" IS DISTINCT FROM (base."value:tags")::text COLLATE "C" AND (base.rewritten AND (target."tags")::text COLLATE "C" IS NOT DISTINCT FROM (base."stored:tags")::text COLLATE "C") IS NOT TRUE AND couplet.has_edited_parts('set', (base."value:tags")::text, target."tags"::text, (CASE WHEN base.rewritten THEN base."stored:tags" ELSE base."value:tags" END)::text) END))$body$, run.options);
    IF run.options.exclusions THEN
        DELETE FROM couplet.base_1 base WHERE base.state = 'gone' AND ((run.options).handles IS NULL OR (base."handle:emp_no") IN (SELECT (pick.handle ->> 0)::integer FROM jsonb_array_elements((run.options).handles) pick (handle))) AND ((run.options).scope IS NULL OR couplet.in_scope(base.slice::jsonb, (run.options).scope)) AND (run.options.picks -> ARRAY[base."handle:emp_no"::text]::text -> 'exclusion')::boolean IS NOT FALSE;
        UPDATE couplet.base_1 base SET state = 'new', reason = NULL
        WHERE base.revisit AND base.state IN ('synced', 'excluded') AND NOT EXISTS (SELECT FROM "public"."person" target WHERE target."emp_no" = base."handle:emp_no") AND ((run.options).handles IS NULL OR (base."handle:emp_no") IN (SELECT (pick.handle ->> 0)::integer FROM jsonb_array_elements((run.options).handles) pick (handle))) AND ((run.options).scope IS NULL OR couplet.in_scope(base.slice::jsonb, (run.options).scope)) AND (run.options.picks -> ARRAY[base."handle:emp_no"::text]::text -> 'exclusion')::boolean IS NOT FALSE;
    END IF;

    -- The base of a waiting row is older than what upstream says, so a released cell first catches up.
    IF EXISTS (SELECT FROM couplet.waiting_updates WHERE couple_id = 1) THEN
        UPDATE couplet.base_1 base SET "value:settings" = (couplet.merge_cell(
            'keys', 'settings', (CASE WHEN waiting.cells ? '"value:settings"' THEN (waiting.cells ->> '"value:settings"')::jsonb ELSE base."value:settings" END)::text, (CASE WHEN waiting.cells ? '"value:settings"' THEN (waiting.cells ->> '"value:settings"')::jsonb ELSE base."value:settings" END)::text, (base."value:settings")::text, (CASE WHEN waiting.cells ? '"value:settings"' THEN (waiting.cells ->> '"value:settings"')::jsonb ELSE base."value:settings" END)::text,
            released => couplet.released_paths(run.options, ARRAY[base."handle:emp_no"::text], 'settings'))).value::jsonb
        FROM couplet.waiting_updates waiting, "public"."person" target
        WHERE base.revisit AND waiting.couple_id = 1 AND waiting.identity = CASE WHEN base.revisit AND base.reason IS NOT NULL THEN ROW(base."handle:emp_no")::text END AND target."emp_no" = base."handle:emp_no"
          AND ((run.options).handles IS NULL OR (base."handle:emp_no") IN (SELECT (pick.handle ->> 0)::integer FROM jsonb_array_elements((run.options).handles) pick (handle))) AND ((run.options).scope IS NULL OR couplet.in_scope(base.slice::jsonb, (run.options).scope)) AND couplet.released_paths(run.options, ARRAY[base."handle:emp_no"::text], 'settings') <> '{}' AND (CASE WHEN 'settings' = ANY (base.unset) THEN NOT target."settings" IS NULL ELSE target."settings" IS DISTINCT FROM base."value:settings" AND (base.rewritten AND target."settings" IS NOT DISTINCT FROM base."stored:settings") IS NOT TRUE AND couplet.has_edited_parts('keys', (base."value:settings")::text, target."settings"::text, (CASE WHEN base.rewritten THEN base."stored:settings" ELSE base."value:settings" END)::text) END);
        UPDATE couplet.base_1 base SET "value:tags" = (couplet.merge_cell(
            'set', 'tags', (CASE WHEN waiting.cells ? '"value:tags"' THEN (waiting.cells ->> '"value:tags"')::text[] ELSE base."value:tags" END)::text, (CASE WHEN waiting.cells ? '"value:tags"' THEN (waiting.cells ->> '"value:tags"')::text[] ELSE base."value:tags" END)::text, (base."value:tags")::text, (CASE WHEN waiting.cells ? '"value:tags"' THEN (waiting.cells ->> '"value:tags"')::text[] ELSE base."value:tags" END)::text,
            released => couplet.released_paths(run.options, ARRAY[base."handle:emp_no"::text], 'tags'))).value::text[]
        FROM couplet.waiting_updates waiting, "public"."person" target
        WHERE base.revisit AND waiting.couple_id = 1 AND waiting.identity = CASE WHEN base.revisit AND base.reason IS NOT NULL THEN ROW(base."handle:emp_no")::text END AND target."emp_no" = base."handle:emp_no"
          AND ((run.options).handles IS NULL OR (base."handle:emp_no") IN (SELECT (pick.handle ->> 0)::integer FROM jsonb_array_elements((run.options).handles) pick (handle))) AND ((run.options).scope IS NULL OR couplet.in_scope(base.slice::jsonb, (run.options).scope)) AND couplet.released_paths(run.options, ARRAY[base."handle:emp_no"::text], 'tags') <> '{}' AND (CASE WHEN 'tags' = ANY (base.unset) THEN NOT target."tags" IS NULL ELSE (target."tags")::text COLLATE "C" IS DISTINCT FROM (base."value:tags")::text COLLATE "C" AND (base.rewritten AND (target."tags")::text COLLATE "C" IS NOT DISTINCT FROM (base."stored:tags")::text COLLATE "C") IS NOT TRUE AND couplet.has_edited_parts('set', (base."value:tags")::text, target."tags"::text, (CASE WHEN base.rewritten THEN base."stored:tags" ELSE base."value:tags" END)::text) END);
    END IF;
    INSERT INTO pg_temp.couplet_delta_1 SELECT base."handle:emp_no", base."value:settings", base."value:tags", base.slice FROM couplet.base_1 base
    WHERE (base.revisit AND (base.state <> 'new' OR base.reason IS NULL AND base.unset IS NULL) OR base.state IN ('held', 'kept', 'ceded')) AND ((run.options).handles IS NULL OR (base."handle:emp_no") IN (SELECT (pick.handle ->> 0)::integer FROM jsonb_array_elements((run.options).handles) pick (handle))) AND ((run.options).scope IS NULL OR couplet.in_scope(base.slice::jsonb, (run.options).scope));
    PERFORM couplet.analyze_if_resized('pg_temp.couplet_delta_1', '"handle:emp_no"' || ', slice', indexed => EXISTS (SELECT FROM couplet.base_1));
END
$$;

CREATE FUNCTION couplet.couple_1_plan_departures(options couplet.merge_options, with_delta boolean) RETURNS boolean AS $$ #variable_conflict use_column
-- Decides the next state of each row that has left upstream, and finds the override that holds it, if any.
<<run>> DECLARE
    options ALIAS FOR $1;
    with_delta ALIAS FOR $2;
BEGIN
    INSERT INTO pg_temp.couplet_departures (couple_id, entry, delta_row, slice, was, table_oid, row_ctid, row_xmin, handle, state, reason)
    SELECT 1, base.entry, base.delta_row, base.slice, base.state, target.tableoid, target.ctid, target.xmin, ARRAY[base."handle:emp_no"::text],
        CASE WHEN base.state = 'new' AND (target.xmin IS NULL OR coalesce(base.unset, '{}') @> ARRAY['settings', 'tags']) THEN NULL -- never applied
             WHEN target.xmin IS NULL AND (base.state = 'kept' OR base.state = 'held' AND base.reason <> couplet.changed_meanwhile()) THEN NULL
             WHEN target.xmin IS NULL THEN 'gone' -- an exclusion, since it was deleted locally before anything held it
             ELSE 'held' END,
        CASE WHEN target.xmin IS NULL THEN NULL
             WHEN (CASE WHEN 'settings' = ANY (base.unset) THEN NOT target."settings" IS NULL ELSE target."settings" IS DISTINCT FROM base."value:settings" AND (base.rewritten AND target."settings" IS NOT DISTINCT FROM base."stored:settings") IS NOT TRUE AND couplet.has_edited_parts('keys', (base."value:settings")::text, target."settings"::text, (CASE WHEN base.rewritten THEN base."stored:settings" ELSE base."value:settings" END)::text) END) AND NOT couplet.releases_row(run.options, ARRAY[base."handle:emp_no"::text]) THEN 'override in "settings"'
             WHEN (CASE WHEN 'tags' = ANY (base.unset) THEN NOT target."tags" IS NULL ELSE (target."tags")::text COLLATE "C" IS DISTINCT FROM (base."value:tags")::text COLLATE "C" AND (base.rewritten AND (target."tags")::text COLLATE "C" IS NOT DISTINCT FROM (base."stored:tags")::text COLLATE "C") IS NOT TRUE AND couplet.has_edited_parts('set', (base."value:tags")::text, target."tags"::text, (CASE WHEN base.rewritten THEN base."stored:tags" ELSE base."value:tags" END)::text) END) AND NOT couplet.releases_row(run.options, ARRAY[base."handle:emp_no"::text]) THEN 'override in "tags"' END
    FROM (
        SELECT ctid AS entry, NULL::tid AS delta_row, * FROM couplet.base_1 base
        WHERE (revisit AND leaving OR state = 'held' OR state = 'kept' AND run.with_delta)
          AND (NOT run.options.release AND run.options.undo IS NULL OR EXISTS (SELECT FROM pg_temp.couplet_delta_1 delta WHERE delta."handle:emp_no" = base."handle:emp_no" AND delta.slice IS NOT NULL))
        UNION ALL
        SELECT NULL, ctid, delta."handle:emp_no", delta."base_value:settings", delta."base_value:tags",
            delta.base_slice, 'synced'::text AS state, false AS revisit, false AS leaving, false AS rewritten, false AS undo, NULL::text, NULL::text[], NULL::jsonb,
            NULL::text[]
        FROM pg_temp.couplet_delta_1 delta
        WHERE run.with_delta AND slice IS NULL AND NOT EXISTS (SELECT FROM couplet.base_1 entry WHERE entry."handle:emp_no" = delta."handle:emp_no")) base
    LEFT JOIN "public"."person" target ON target."emp_no" = base."handle:emp_no";
    RETURN FOUND;
END
$$;

CREATE FUNCTION couplet.couple_1_plan(options couplet.merge_options) RETURNS void AS $$ #variable_conflict use_column
-- Compares three ways: each row of the delta gets an action, and each of its cells a verdict from couplet.decide.
<<run>> DECLARE
    options ALIAS FOR $1;
BEGIN
    LOOP
        PERFORM couplet.temp_table('couplet_plan_1', $body$action couplet.action, reason text, blocked boolean,
            table_oid oid, row_ctid tid, row_xmin xid, was text, has_entry boolean, waited boolean, changed boolean, slice text, base_slice text, source_row bigint,
            before text[], "handle:emp_no" integer, "value:settings" jsonb, "value:tags" text[], "verdict:settings" couplet.verdict, "verdict:tags" couplet.verdict,
            "parts:settings" couplet.merged_cell, "parts:tags" couplet.merged_cell, in_conflict boolean DEFAULT false$body$);
        INSERT INTO pg_temp.couplet_plan_1
        SELECT CASE WHEN row_xmin IS NOT NULL THEN CASE WHEN 'write' IN ("verdict:settings", "verdict:tags") THEN 'update'::couplet.action ELSE 'none' END
                    WHEN was IN ('synced', 'excluded') THEN 'exclude'
                    WHEN was <> 'new' THEN 'none'
                    ELSE 'insert' END,
               NULL AS reason, 'blocked' IN (CASE WHEN ("parts:settings").blocked IS NOT NULL THEN 'blocked' WHEN ("parts:settings").overridden THEN 'override' ELSE "verdict:settings" END,
            CASE WHEN ("parts:tags").blocked IS NOT NULL THEN 'blocked' WHEN ("parts:tags").overridden THEN 'override' ELSE "verdict:tags" END) AS blocked, decided.*
        FROM (
            SELECT target.tableoid, target.ctid, target.xmin AS row_xmin, base.state AS was, entry.state IS NOT NULL AS has_entry,
                entry.reason IS NOT NULL AS waited, compared.changed, delta.slice, base.slice AS base_slice, delta.source_row,
                CASE WHEN target.xmin IS NOT NULL THEN ARRAY[CASE WHEN NOT (target."settings" IS NOT DISTINCT FROM upstream."value:settings" AND target."settings"::text IS NOT DISTINCT FROM upstream."value:settings"::text) THEN target."settings"::text END,
            CASE WHEN NOT ((target."tags")::text COLLATE "C" IS NOT DISTINCT FROM (upstream."value:tags")::text COLLATE "C") THEN target."tags"::text END] END AS before,
                upstream."handle:emp_no", upstream."value:settings", upstream."value:tags",
                coalesce(("parts:settings".merged).verdict, "parts:settings".whole) AS "verdict:settings",
                coalesce(("parts:tags".merged).verdict, "parts:tags".whole) AS "verdict:tags",
                "parts:settings".merged AS "parts:settings",
                "parts:tags".merged AS "parts:tags"
            FROM (SELECT * FROM pg_temp.couplet_delta_1 WHERE slice IS NOT NULL) delta
            LEFT JOIN couplet.base_1 entry ON delta."handle:emp_no" = entry."handle:emp_no"
            CROSS JOIN LATERAL (
                SELECT CASE WHEN entry.state IS NOT NULL THEN entry.state WHEN delta.base_slice IS NOT NULL THEN 'synced' END AS state,
                       coalesce(entry.slice, delta.base_slice) AS slice,
                       CASE WHEN entry.state IS NULL THEN delta."base_value:settings" ELSE entry."value:settings" END AS "value:settings",
                       CASE WHEN entry.state IS NULL THEN delta."base_value:tags" ELSE entry."value:tags" END AS "value:tags") base
            CROSS JOIN LATERAL (SELECT base.state IS NULL OR NOT (delta."value:settings" IS NOT DISTINCT FROM base."value:settings" AND delta."value:settings"::text IS NOT DISTINCT FROM base."value:settings"::text
            AND (delta."value:tags")::text COLLATE "C" IS NOT DISTINCT FROM (base."value:tags")::text COLLATE "C") AS changed) compared
            CROSS JOIN LATERAL (SELECT delta.*) upstream
            LEFT JOIN "public"."person" target ON target."emp_no" = upstream."handle:emp_no"
            CROSS JOIN LATERAL (
                SELECT cell.whole, CASE WHEN cell.whole IN ('blocked', 'override') THEN couplet.merge_cell('keys', 'settings', (base."value:settings")::text, (upstream."value:settings")::text, target."settings"::text,
            (CASE WHEN entry.rewritten THEN entry."stored:settings" ELSE base."value:settings" END)::text, adopting => base.state IS NULL OR 'settings' = ANY (entry.unset),
            released => couplet.released_paths(run.options, ARRAY[entry."handle:emp_no"::text], 'settings')) END AS merged
                FROM (SELECT couplet.decide(agrees => target."settings" IS NOT DISTINCT FROM upstream."value:settings" AND (target."settings" = upstream."value:settings" AND base."value:settings" = upstream."value:settings" AND upstream."value:settings"::text NOT IN (base."value:settings"::text, target."settings"::text)) IS NOT TRUE, changed => base."value:settings" IS DISTINCT FROM upstream."value:settings" OR (target."settings" = upstream."value:settings" AND base."value:settings" = upstream."value:settings" AND upstream."value:settings"::text NOT IN (base."value:settings"::text, target."settings"::text)),
                    edited => target."settings" IS DISTINCT FROM base."value:settings" AND (entry.rewritten AND target."settings" IS NOT DISTINCT FROM entry."stored:settings") IS NOT TRUE,
                    adopting => base.state IS NULL OR 'settings' = ANY (entry.unset), vacant => target."settings" IS NULL, absent => target.xmin IS NULL, releasing => run.options.release) AS whole OFFSET 0) cell OFFSET 0) "parts:settings"
            CROSS JOIN LATERAL (
                SELECT cell.whole, CASE WHEN cell.whole IN ('blocked', 'override') THEN couplet.merge_cell('set', 'tags', (base."value:tags")::text, (upstream."value:tags")::text, target."tags"::text,
            (CASE WHEN entry.rewritten THEN entry."stored:tags" ELSE base."value:tags" END)::text, adopting => base.state IS NULL OR 'tags' = ANY (entry.unset),
            released => couplet.released_paths(run.options, ARRAY[entry."handle:emp_no"::text], 'tags')) END AS merged
                FROM (SELECT couplet.decide(agrees => (target."tags")::text COLLATE "C" IS NOT DISTINCT FROM (upstream."value:tags")::text COLLATE "C", changed => (base."value:tags")::text COLLATE "C" IS DISTINCT FROM (upstream."value:tags")::text COLLATE "C",
                    edited => (target."tags")::text COLLATE "C" IS DISTINCT FROM (base."value:tags")::text COLLATE "C" AND (entry.rewritten AND (target."tags")::text COLLATE "C" IS NOT DISTINCT FROM (entry."stored:tags")::text COLLATE "C") IS NOT TRUE,
                    adopting => base.state IS NULL OR 'tags' = ANY (entry.unset), vacant => target."tags" IS NULL, absent => target.xmin IS NULL, releasing => run.options.release) AS whole OFFSET 0) cell OFFSET 0) "parts:tags"
            WHERE CASE WHEN run.options.release THEN entry.state IS NOT NULL -- It has none if the release deleted its held row.
                       ELSE run.options.full OR entry.revisit OR compared.changed OR delta.slice <> base.slice END
            OFFSET 0) decided;
        PERFORM couplet.analyze_if_resized('pg_temp.couplet_plan_1', '"handle:emp_no"' || ', action');
        -- A first attempt locks rows only as it writes them, and fails if one has changed. A later one locks, and plans again if it must.
        EXIT WHEN CASE WHEN run.options.attempt = 1 THEN true ELSE couplet.lock_plan(1, run.options) END;
    END LOOP;
    PERFORM couplet.delay_keyless_children(1, run.options);
END
$$;

CREATE FUNCTION couplet.couple_1_apply(options couplet.merge_options, turn integer, updates bigint, inserts bigint, low tid, high tid) RETURNS bigint AS $$ #variable_conflict use_column
-- Writes the plan to the target, and returns the number of rows written. A range of the plan is given only in the search for rows that fail.
<<run>> DECLARE
    options ALIAS FOR $1;
    turn ALIAS FOR $2; updates ALIAS FOR $3; inserts ALIAS FOR $4; low ALIAS FOR $5; high ALIAS FOR $6;
    updated bigint := 0;
    inserted bigint := 0;
BEGIN
    IF run.updates > 0 THEN
        UPDATE "public"."person" target
        SET "settings" = CASE WHEN plan."verdict:settings" THEN plan."value:settings" ELSE target."settings" END,
            "tags" = CASE WHEN plan."verdict:tags" THEN plan."value:tags" ELSE target."tags" END
        FROM (SELECT table_oid, row_ctid, row_xmin, "handle:emp_no",
            "verdict:settings" = 'write' AS "verdict:settings", CASE "verdict:settings" WHEN 'write' THEN CASE WHEN ("parts:settings").verdict IS NULL THEN "value:settings" ELSE ("parts:settings").value::jsonb END END AS "value:settings",
            "verdict:tags" = 'write' AS "verdict:tags", CASE "verdict:tags" WHEN 'write' THEN CASE WHEN ("parts:tags").verdict IS NULL THEN "value:tags" ELSE ("parts:tags").value::text[] END END AS "value:tags"
              FROM pg_temp.couplet_plan_1 WHERE action = 'update' AND ctid BETWEEN coalesce(run.low, '(0,0)') AND coalesce(run.high, '(4294967295,0)') ORDER BY row_ctid) plan
        WHERE target.ctid = plan.row_ctid AND target.tableoid = plan.table_oid AND target.xmin = plan.row_xmin
          AND (target.xmax = 0 OR (SELECT true FROM "public"."person" target WHERE target.ctid = plan.row_ctid AND target.tableoid = plan.table_oid AND target.xmin = plan.row_xmin FOR NO KEY UPDATE SKIP LOCKED));
        GET DIAGNOSTICS run.updated = ROW_COUNT;
    END IF;
    IF run.inserts > 0 THEN
        INSERT INTO "public"."person" ("emp_no", "settings", "tags") OVERRIDING SYSTEM VALUE
        SELECT plan."handle:emp_no", plan."value:settings", plan."value:tags"
        FROM (SELECT * FROM (SELECT ctid, action, reason, blocked, changed, before, source_row, "handle:emp_no", "value:settings", "value:tags", "verdict:settings", "verdict:tags",
            "parts:settings", "parts:tags" FROM pg_temp.couplet_plan_1
            UNION ALL SELECT '(0,1)', 'insert', NULL, false, true, NULL, source_row, "handle:emp_no", "value:settings", "value:tags", NULL, NULL, NULL, NULL
            FROM couplet.couple_1_upstream() WHERE run.options.first_load) plan
              WHERE action = 'insert' AND ctid BETWEEN coalesce(run.low, '(0,0)') AND coalesce(run.high, '(4294967295,0)')
              ORDER BY "handle:emp_no") plan;
        GET DIAGNOSTICS run.inserted = ROW_COUNT;
    END IF;
    RETURN run.updated + run.inserted;
END
$$;

CREATE FUNCTION couplet.couple_1_changes(verdict couplet.verdict, stored boolean, first_load boolean) RETURNS TABLE(action couplet.action, blocked boolean, changed boolean, reason text, "handle:emp_no" integer, handle text[], cells text[]) AS $$
    -- The plan as the journal has it. The cells are those with the given verdict, each as {column, before, after}.
    SELECT plan.action, plan.blocked, plan.changed, plan.reason, plan."handle:emp_no", ARRAY[plan."handle:emp_no"::text],
        CASE WHEN $1 = 'blocked' THEN (plan."parts:settings").blocked WHEN coalesce(plan."verdict:settings", 'write') = $1 THEN ARRAY[['settings', plan.before[1], CASE WHEN (plan."parts:settings").verdict IS NULL THEN plan."value:settings" ELSE (plan."parts:settings").value::jsonb END::text]] END ||
        CASE WHEN $1 = 'blocked' THEN (plan."parts:tags").blocked WHEN coalesce(plan."verdict:tags", 'write') = $1 THEN ARRAY[['tags', plan.before[2], CASE WHEN (plan."parts:tags").verdict IS NULL THEN plan."value:tags" ELSE (plan."parts:tags").value::text[] END::text]] END
    FROM (SELECT ctid, action, reason, blocked, changed, before, source_row, "handle:emp_no", "value:settings", "value:tags", "verdict:settings", "verdict:tags",
            "parts:settings", "parts:tags" FROM pg_temp.couplet_plan_1
            UNION ALL SELECT '(0,1)', 'insert', NULL, false, true, NULL, source_row, "handle:emp_no", "value:settings", "value:tags", NULL, NULL, NULL, NULL
            FROM couplet.couple_1_upstream() WHERE $3) plan
$$;

CREATE FUNCTION couplet.couple_1_update_conflicts(options couplet.merge_options) RETURNS void AS $$ #variable_conflict use_column
-- Opens, updates and ends the conflicts of the planned rows. It comes before update_base, while the base is what upstream said before.
<<run>> DECLARE
    options ALIAS FOR $1;
    has_conflicts constant boolean := couplet.has_conflicts(1);
BEGIN
    IF NOT run.has_conflicts AND (run.options.release OR NOT EXISTS (SELECT FROM pg_temp.couplet_plan_1 WHERE blocked OR waited)) THEN
        RETURN;
    END IF;
    WITH planned AS MATERIALIZED (
        SELECT plan.ctid AS plan_row, CASE WHEN base.state IS NULL THEN ARRAY[plan."handle:emp_no"::text] ELSE ARRAY[base."handle:emp_no"::text] END AS handle,
            plan.was IS NOT NULL AND plan.row_xmin IS NOT NULL AND (plan.blocked OR 'override' IN (CASE WHEN (plan."parts:settings").blocked IS NOT NULL THEN 'blocked' WHEN (plan."parts:settings").overridden THEN 'override' ELSE plan."verdict:settings" END,
            CASE WHEN (plan."parts:tags").blocked IS NOT NULL THEN 'blocked' WHEN (plan."parts:tags").overridden THEN 'override' ELSE plan."verdict:tags" END)) AS has_override
        FROM pg_temp.couplet_plan_1 plan LEFT JOIN couplet.base_1 base ON plan."handle:emp_no" = base."handle:emp_no"
        WHERE (plan.blocked OR plan.waited OR run.has_conflicts AND (plan.has_entry OR plan.was IS NULL))
          AND NOT (run.options.release AND plan.action = 'wait')
    ), known AS MATERIALIZED (
        SELECT conflict.* FROM planned
        CROSS JOIN LATERAL (SELECT * FROM couplet.conflicting_cells WHERE couple_id = 1 AND handle = planned.handle OFFSET 0) conflict
        WHERE run.has_conflicts
    ), overridden AS (
        SELECT planned.plan_row, planned.handle, cell.*
        FROM planned JOIN pg_temp.couplet_plan_1 plan ON plan.ctid = planned.plan_row
        LEFT JOIN couplet.base_1 base ON plan."handle:emp_no" = base."handle:emp_no"
        LEFT JOIN pg_temp.couplet_delta_1 delta ON plan."handle:emp_no" = delta."handle:emp_no" AND delta.slice IS NOT NULL
        LEFT JOIN couplet.waiting_updates waiting ON waiting.couple_id = 1 AND waiting.identity = CASE WHEN base.revisit AND base.reason IS NOT NULL THEN ROW(base."handle:emp_no")::text END
        CROSS JOIN LATERAL (
            SELECT part.path, part.local, part.local, part.previous, part.upstream, part.previous IS DISTINCT FROM part.upstream
            FROM (SELECT CASE WHEN base.state IS NULL THEN delta."base_value:settings" ELSE CASE WHEN waiting.cells ? '"value:settings"' THEN (waiting.cells ->> '"value:settings"')::jsonb ELSE base."value:settings" END END) said (previous),
                couplet.overridden_parts('keys', 'settings', (said.previous)::text, (plan."value:settings")::text, (plan."parts:settings").value) part
            WHERE CASE WHEN (plan."parts:settings").blocked IS NOT NULL THEN 'blocked' WHEN (plan."parts:settings").overridden THEN 'override' ELSE plan."verdict:settings" END IN ('blocked', 'override') AND ('settings' = ANY (base.unset)) IS NOT TRUE
            UNION ALL
            SELECT part.path, part.local, part.local, part.previous, part.upstream, part.previous IS DISTINCT FROM part.upstream
            FROM (SELECT CASE WHEN base.state IS NULL THEN delta."base_value:tags" ELSE CASE WHEN waiting.cells ? '"value:tags"' THEN (waiting.cells ->> '"value:tags"')::text[] ELSE base."value:tags" END END) said (previous),
                couplet.overridden_parts('set', 'tags', (said.previous)::text, (plan."value:tags")::text, (plan."parts:tags").value) part
            WHERE CASE WHEN (plan."parts:tags").blocked IS NOT NULL THEN 'blocked' WHEN (plan."parts:tags").overridden THEN 'override' ELSE plan."verdict:tags" END IN ('blocked', 'override') AND ('tags' = ANY (base.unset)) IS NOT TRUE) cell ("column", local, local_after, previous, upstream, changed)
        WHERE planned.has_override
    ), compared AS (
        -- A cell that was edited again has no conflict, until upstream changes it again.
        SELECT overridden.*, overridden.changed AND NOT run.options.release AS updated, known.couple_id IS NULL AS opened,
               CASE WHEN known.couple_id IS NULL THEN overridden.previous ELSE known.earlier END AS earlier, known.changed_at, known.run_id
        FROM overridden
        LEFT JOIN known ON (known.handle, known."column") = (overridden.handle, overridden."column") AND known.local IS NOT DISTINCT FROM overridden.local
    ), next AS MATERIALIZED (
        SELECT * FROM compared WHERE CASE WHEN updated THEN opened OR CASE "column" WHEN 'settings' THEN earlier::jsonb IS DISTINCT FROM upstream::jsonb ELSE earlier IS DISTINCT FROM upstream END ELSE NOT opened END
    ), ended AS (
        DELETE FROM couplet.conflicting_cells conflict USING (SELECT handle, "column" FROM known EXCEPT SELECT handle, "column" FROM next) ended
        WHERE conflict.couple_id = 1 AND (conflict.handle, conflict."column") = (ended.handle, ended."column")
    ), written AS (
        INSERT INTO couplet.conflicting_cells
        SELECT 1, handle, "column", local_after, earlier, coalesce(changed_at, now()), CASE WHEN NOT updated THEN run_id END
        FROM next WHERE updated OR local_after IS DISTINCT FROM local
        ON CONFLICT (couple_id, handle, "column") DO UPDATE SET (local, earlier, run_id) = (excluded.local, excluded.earlier, excluded.run_id)
    ), marked AS (
        UPDATE pg_temp.couplet_plan_1 SET in_conflict = true WHERE ctid = ANY (ARRAY(SELECT plan_row FROM next)))
    INSERT INTO pg_temp.couplet_counts (couple_id, conflicts) SELECT 1, count(*) FROM next WHERE opened;
    PERFORM couplet.analyze_if_resized('couplet.conflicting_cells', 'couple_id, handle');
END
$$;

CREATE FUNCTION couplet.couple_1_update_base(options couplet.merge_options) RETURNS void AS $$ #variable_conflict use_column
-- Makes what upstream now says the base. Only an entry that the stream table cannot stand in for is stored.
<<run>> DECLARE
    options ALIAS FOR $1;
BEGIN

    -- A row that waits keeps the base that it had, and what upstream now says of it is stored apart.
    DELETE FROM couplet.waiting_updates WHERE couple_id = 1 AND NOT run.options.release;
    IF EXISTS (SELECT FROM pg_temp.couplet_plan_1 WHERE action = 'wait') THEN
        PERFORM couplet.couple_1_add_entries(array_agg(delta.ctid), array_agg('synced'::text), NULL)
        FROM pg_temp.couplet_delta_1 delta
        WHERE delta.base_slice IS NOT NULL
          AND EXISTS (SELECT FROM pg_temp.couplet_plan_1 plan WHERE plan.action = 'wait' AND NOT plan.has_entry AND plan."handle:emp_no" = delta."handle:emp_no");
        INSERT INTO couplet.base_1 AS base ("handle:emp_no", "value:settings", "value:tags", slice, state, revisit, reason, unset)
        SELECT "handle:emp_no", "value:settings", "value:tags", slice, 'new', true, reason, ARRAY['settings', 'tags'] FROM pg_temp.couplet_plan_1 WHERE action = 'wait'
          AND NOT (run.options.release AND row_xmin IS NOT NULL) -- No run tries a release again, so its cells stay overrides.
        ON CONFLICT ("handle:emp_no") DO UPDATE
        SET "handle:emp_no" = CASE WHEN base.state = 'new' THEN excluded."handle:emp_no" ELSE base."handle:emp_no" END,
            "value:settings" = CASE WHEN 'settings' = ANY (base.unset) THEN excluded."value:settings" ELSE base."value:settings" END,
            "value:tags" = CASE WHEN 'tags' = ANY (base.unset) THEN excluded."value:tags" ELSE base."value:tags" END,
            slice = excluded.slice, revisit = base.state IN ('new', 'synced', 'excluded'), reason = excluded.reason
        WHERE (base.reason, base.slice, base.revisit) IS DISTINCT FROM (excluded.reason, excluded.slice, true)
           OR base.state = 'new' AND NOT (base."handle:emp_no" IS NOT DISTINCT FROM excluded."handle:emp_no"
            AND base."value:settings" IS NOT DISTINCT FROM excluded."value:settings" AND base."value:settings"::text IS NOT DISTINCT FROM excluded."value:settings"::text
            AND (base."value:tags")::text COLLATE "C" IS NOT DISTINCT FROM (excluded."value:tags")::text COLLATE "C");
        INSERT INTO couplet.waiting_updates
        SELECT 1, ROW(base."handle:emp_no")::text,
               jsonb_object(ARRAY[['"handle:emp_no"', plan."handle:emp_no"::text COLLATE "default"], ['"value:settings"', plan."value:settings"::text COLLATE "default"], ['"value:tags"', plan."value:tags"::text COLLATE "default"]])
        FROM pg_temp.couplet_plan_1 plan JOIN couplet.base_1 base ON plan."handle:emp_no" = base."handle:emp_no"
        WHERE plan.action = 'wait' AND plan.row_xmin IS NOT NULL AND NOT run.options.release
        ON CONFLICT DO NOTHING;
    END IF;

    MERGE INTO couplet.base_1 base
    USING (
        SELECT * FROM (
            SELECT written.*, false AS rewritten,
                   run.options.release OR action = 'exclude' OR in_conflict AS needs_entry
            FROM (
                SELECT plan."handle:emp_no", plan."value:settings", plan."value:tags", plan.slice, plan.action, plan.has_entry, plan.in_conflict,
                    CASE WHEN run.options.release AND plan.action <> 'insert' THEN plan.was WHEN plan.action = 'exclude' THEN 'excluded' ELSE 'synced' END AS state
                FROM pg_temp.couplet_plan_1 plan WHERE plan.action <> 'wait') written) next
        WHERE needs_entry OR has_entry) next ON base."handle:emp_no" = next."handle:emp_no"
    WHEN MATCHED AND NOT next.needs_entry THEN DELETE
    WHEN MATCHED THEN UPDATE
        SET "value:settings" = next."value:settings", "value:tags" = next."value:tags", 
            slice = next.slice, state = next.state, rewritten = next.rewritten,
            -- A release applies the base, and leaves what upstream has said since to the next run.
            revisit = run.options.release AND base.revisit, undo = run.options.release AND base.undo,
            reason = CASE WHEN run.options.release AND next.action <> 'insert' THEN base.reason END,
            unset = CASE WHEN run.options.release THEN base.unset END
    WHEN NOT MATCHED THEN
        INSERT ("handle:emp_no", "value:settings", "value:tags", slice, state, rewritten)
        VALUES (next."handle:emp_no", next."value:settings", next."value:tags", next.slice, next.state, next.rewritten);
    PERFORM couplet.analyze_if_resized('couplet.base_1', '"handle:emp_no"' || ', state, revisit, leaving');
END
$$;

CREATE FUNCTION couplet.couple_1_add_entries(delta_rows tid[], states text[], reasons text[]) RETURNS void AS $$
    -- Stores the base of some rows of the delta, which the stream table no longer gives.
    INSERT INTO couplet.base_1 ("handle:emp_no", "value:settings", "value:tags", slice, state, reason, revisit)
    SELECT delta."handle:emp_no", delta."base_value:settings", delta."base_value:tags", delta.base_slice, new.state, new.reason, new.state = 'synced'
    FROM unnest($1, $2, $3) new (delta_row, state, reason) JOIN pg_temp.couplet_delta_1 delta ON delta.ctid = new.delta_row
$$;

CREATE FUNCTION couplet.couple_1_detect_local_deletes(options couplet.merge_options) RETURNS void AS $$ #variable_conflict use_column
-- Records the rows that were deleted locally, so that the guard can tell how many went at once.
<<run>> DECLARE
    options ALIAS FOR $1;
    share constant double precision := couplet.sample_share(1, options);
    page_share constant double precision := least(1, 100 * share); -- about one row of each page, since neighbours tend to be deleted together
    row_share constant double precision := share / page_share;
BEGIN
    IF run.share IS NOT NULL AND couplet.rows_emptied(1) IS NULL THEN -- A sample stands in for the search, until it shows any such row.
        PERFORM FROM (
    SELECT * FROM couplet.base_1 TABLESAMPLE SYSTEM (100 * run.page_share)
    WHERE random() < run.row_share
    UNION ALL
    SELECT upstream."handle:emp_no", upstream."value:settings", upstream."value:tags",
            upstream.slice, 'synced'::text AS state, false AS revisit, false AS leaving, false AS rewritten, false AS undo, NULL::text, NULL::text[], NULL::jsonb,
            NULL::text[]
    FROM (
    SELECT ("emp_no")::integer AS "handle:emp_no",
           ("settings")::jsonb AS "value:settings",
           ("tags")::text[] AS "value:tags",
           '{}'::text AS slice, _couplet_row AS source_row
    FROM "couplet_data"."hr" AS "hr" TABLESAMPLE SYSTEM (100 * run.page_share)
    WHERE random() < run.row_share) upstream
    WHERE upstream.source_row <= (SELECT seen_row FROM couplet.couple_state WHERE id = 1)
      AND NOT EXISTS (SELECT FROM couplet.base_1 entry WHERE entry."handle:emp_no" = upstream."handle:emp_no")) base
        WHERE base.state IN ('synced', 'excluded')
          AND (base.state = 'synced') = ((SELECT true FROM "public"."person" target WHERE target."emp_no" = base."handle:emp_no" LIMIT 1) IS NULL) LIMIT 1;
        IF NOT FOUND THEN
            RETURN;
        END IF;
    END IF;
    UPDATE couplet.base_1 base SET state = 'synced', revisit = true WHERE base.state = 'excluded' AND EXISTS (SELECT FROM "public"."person" target WHERE target."emp_no" = base."handle:emp_no");
        DELETE FROM couplet.base_1 base WHERE base.state IN ('kept', 'ceded') AND NOT EXISTS (SELECT FROM "public"."person" target WHERE target."emp_no" = base."handle:emp_no");
    WITH excluded_now AS (
        INSERT INTO couplet.base_1 ("handle:emp_no", "value:settings", "value:tags", slice, state)
        SELECT base."handle:emp_no", base."value:settings", base."value:tags", base.slice, 'excluded' FROM couplet.couple_1_base() base
        WHERE base.state = 'synced' AND NOT EXISTS (SELECT FROM "public"."person" target WHERE target."emp_no" = base."handle:emp_no")
        ORDER BY num_nulls(base."handle:emp_no"), base."handle:emp_no" ON CONFLICT ("handle:emp_no") DO UPDATE SET state = 'excluded' RETURNING slice)
    INSERT INTO pg_temp.couplet_counts (couple_id, slice, deleted_locally) SELECT 1, slice, count(*) FROM excluded_now GROUP BY slice;
END
$$;

CREATE FUNCTION couplet.couple_1_differences(jsonb, jsonb) RETURNS SETOF couplet.difference AS $$
    -- The ways in which the target departs from what upstream last said, in all slices or in those of a scope, and in all rows or in those with some handles.
    SELECT found.kind, CASE WHEN base.state IS NULL THEN ARRAY[target."emp_no"::text] ELSE ARRAY[base."handle:emp_no"::text] END, found.name, found.local, found.upstream, found.reason,
        md5(ROW(found.kind, base."handle:emp_no", found.name, found.local, found.upstream, CASE found.kind
            WHEN 'exclusion' THEN found.reason
            WHEN 'held' THEN ROW(target.*)::text -- A release deletes the columns that are not shown too.
                || CASE WHEN target.tableoid <> '"public"."person"'::regclass THEN target.xmin::text ELSE '' END -- An inheriting table may have more.
            END)::text),
        ROW(base."handle:emp_no")::text
    FROM couplet.couple_1_base() base
    FULL JOIN "public"."person" target ON target."emp_no" = base."handle:emp_no"
    LEFT JOIN couplet.waiting_updates waiting ON waiting.couple_id = 1 AND waiting.identity = CASE WHEN base.revisit AND base.reason IS NOT NULL THEN ROW(base."handle:emp_no")::text END
    CROSS JOIN LATERAL (
        SELECT whole.kind, NULL::text AS name,
               CASE WHEN target.xmin IS NOT NULL THEN (SELECT to_json(cells.*)::text FROM (SELECT target."emp_no", target."settings", target."tags") cells) END AS local,
               CASE WHEN whole.kind IN ('exclusion', 'waiting') THEN
                   (SELECT to_json(cells.*)::text FROM (SELECT CASE WHEN waiting.cells ? '"handle:emp_no"' THEN (waiting.cells ->> '"handle:emp_no"')::integer ELSE base."handle:emp_no" END AS "emp_no", CASE WHEN waiting.cells ? '"value:settings"' THEN (waiting.cells ->> '"value:settings"')::jsonb ELSE base."value:settings" END AS "settings", CASE WHEN waiting.cells ? '"value:tags"' THEN (waiting.cells ->> '"value:tags"')::text[] ELSE base."value:tags" END AS "tags") cells) END AS upstream,
               CASE WHEN whole.kind = 'exclusion' THEN CASE base.state WHEN 'gone' THEN 'no longer upstream' END ELSE base.reason END AS reason
        FROM (SELECT CASE WHEN target.xmin IS NULL AND base.state IN ('synced', 'excluded', 'gone') THEN 'exclusion'
                          WHEN base.revisit AND base.reason IS NOT NULL THEN 'waiting'
                          WHEN target.xmin IS NOT NULL AND base.state = 'held' THEN 'held'
                          WHEN coalesce(base.state, 'gone') = 'gone' THEN 'local' END AS kind) whole
        WHERE whole.kind IS NOT NULL
        UNION ALL SELECT 'override', part.path, part.local, part.upstream, NULL
        FROM couplet.cell_parts('keys', 'settings', (base."value:settings")::text, (CASE WHEN waiting.cells ? '"value:settings"' THEN (waiting.cells ->> '"value:settings"')::jsonb ELSE base."value:settings" END)::text, target."settings"::text, (CASE WHEN base.rewritten THEN base."stored:settings" ELSE base."value:settings" END)::text) part
        WHERE part.edited AND target.xmin IS NOT NULL AND base.state <> 'gone' AND ('settings' = ANY (base.unset)) IS NOT TRUE AND (CASE WHEN 'settings' = ANY (base.unset) THEN NOT target."settings" IS NULL ELSE target."settings" IS DISTINCT FROM base."value:settings" AND (base.rewritten AND target."settings" IS NOT DISTINCT FROM base."stored:settings") IS NOT TRUE AND couplet.has_edited_parts('keys', (base."value:settings")::text, target."settings"::text, (CASE WHEN base.rewritten THEN base."stored:settings" ELSE base."value:settings" END)::text) END)
        UNION ALL SELECT 'override', part.path, part.local, part.upstream, NULL
        FROM couplet.cell_parts('set', 'tags', (base."value:tags")::text, (CASE WHEN waiting.cells ? '"value:tags"' THEN (waiting.cells ->> '"value:tags"')::text[] ELSE base."value:tags" END)::text, target."tags"::text, (CASE WHEN base.rewritten THEN base."stored:tags" ELSE base."value:tags" END)::text) part
        WHERE part.edited AND target.xmin IS NOT NULL AND base.state <> 'gone' AND ('tags' = ANY (base.unset)) IS NOT TRUE AND (CASE WHEN 'tags' = ANY (base.unset) THEN NOT target."tags" IS NULL ELSE (target."tags")::text COLLATE "C" IS DISTINCT FROM (base."value:tags")::text COLLATE "C" AND (base.rewritten AND (target."tags")::text COLLATE "C" IS NOT DISTINCT FROM (base."stored:tags")::text COLLATE "C") IS NOT TRUE AND couplet.has_edited_parts('set', (base."value:tags")::text, target."tags"::text, (CASE WHEN base.rewritten THEN base."stored:tags" ELSE base."value:tags" END)::text) END)
        OFFSET 0) found
    WHERE (target.xmin IS NULL OR base.state IS DISTINCT FROM 'synced' OR base.revisit OR target."settings" IS DISTINCT FROM base."value:settings" OR (target."tags")::text COLLATE "C" IS DISTINCT FROM (base."value:tags")::text COLLATE "C")
      AND ($1 IS NULL OR couplet.in_scope(coalesce(base.slice::jsonb, jsonb_build_object()), $1))
      AND ($2 IS NULL OR base.state IS NOT NULL AND (base."handle:emp_no") IN (SELECT (pick.handle ->> 0)::integer FROM jsonb_array_elements($2) pick (handle)))
    ORDER BY coalesce(base."handle:emp_no", target."emp_no"), found.name NULLS FIRST
$$;

CREATE FUNCTION couplet.couple_1_conflicting_rows(jsonb, jsonb) RETURNS SETOF couplet.difference AS $$
    -- The ways in which the target departs from what upstream last said, in all slices or in those of a scope, and in all rows or in those with some handles.
    SELECT found.kind, CASE WHEN base.state IS NULL THEN ARRAY[target."emp_no"::text] ELSE ARRAY[base."handle:emp_no"::text] END, found.name, found.local, found.upstream, found.reason,
        md5(ROW(found.kind, base."handle:emp_no", found.name, found.local, found.upstream, CASE found.kind
            WHEN 'exclusion' THEN found.reason
            WHEN 'held' THEN ROW(target.*)::text -- A release deletes the columns that are not shown too.
                || CASE WHEN target.tableoid <> '"public"."person"'::regclass THEN target.xmin::text ELSE '' END -- An inheriting table may have more.
            END)::text),
        ROW(base."handle:emp_no")::text
    FROM (SELECT DISTINCT handle FROM couplet.conflicting_cells WHERE couple_id = 1) conflict
    CROSS JOIN LATERAL (SELECT * FROM couplet.base_1 base WHERE (base."handle:emp_no") = (conflict.handle[1]::integer) OFFSET 0) base
    JOIN "public"."person" target ON target."emp_no" = base."handle:emp_no"
    LEFT JOIN couplet.waiting_updates waiting ON waiting.couple_id = 1 AND waiting.identity = CASE WHEN base.revisit AND base.reason IS NOT NULL THEN ROW(base."handle:emp_no")::text END
    CROSS JOIN LATERAL (
        SELECT whole.kind, NULL::text AS name,
               CASE WHEN target.xmin IS NOT NULL THEN (SELECT to_json(cells.*)::text FROM (SELECT target."emp_no", target."settings", target."tags") cells) END AS local,
               CASE WHEN whole.kind IN ('exclusion', 'waiting') THEN
                   (SELECT to_json(cells.*)::text FROM (SELECT CASE WHEN waiting.cells ? '"handle:emp_no"' THEN (waiting.cells ->> '"handle:emp_no"')::integer ELSE base."handle:emp_no" END AS "emp_no", CASE WHEN waiting.cells ? '"value:settings"' THEN (waiting.cells ->> '"value:settings"')::jsonb ELSE base."value:settings" END AS "settings", CASE WHEN waiting.cells ? '"value:tags"' THEN (waiting.cells ->> '"value:tags"')::text[] ELSE base."value:tags" END AS "tags") cells) END AS upstream,
               CASE WHEN whole.kind = 'exclusion' THEN CASE base.state WHEN 'gone' THEN 'no longer upstream' END ELSE base.reason END AS reason
        FROM (SELECT CASE WHEN target.xmin IS NULL AND base.state IN ('synced', 'excluded', 'gone') THEN 'exclusion'
                          WHEN base.revisit AND base.reason IS NOT NULL THEN 'waiting'
                          WHEN target.xmin IS NOT NULL AND base.state = 'held' THEN 'held'
                          WHEN coalesce(base.state, 'gone') = 'gone' THEN 'local' END AS kind) whole
        WHERE whole.kind IS NOT NULL
        UNION ALL SELECT 'override', part.path, part.local, part.upstream, NULL
        FROM couplet.cell_parts('keys', 'settings', (base."value:settings")::text, (CASE WHEN waiting.cells ? '"value:settings"' THEN (waiting.cells ->> '"value:settings"')::jsonb ELSE base."value:settings" END)::text, target."settings"::text, (CASE WHEN base.rewritten THEN base."stored:settings" ELSE base."value:settings" END)::text) part
        WHERE part.edited AND target.xmin IS NOT NULL AND base.state <> 'gone' AND ('settings' = ANY (base.unset)) IS NOT TRUE AND (CASE WHEN 'settings' = ANY (base.unset) THEN NOT target."settings" IS NULL ELSE target."settings" IS DISTINCT FROM base."value:settings" AND (base.rewritten AND target."settings" IS NOT DISTINCT FROM base."stored:settings") IS NOT TRUE AND couplet.has_edited_parts('keys', (base."value:settings")::text, target."settings"::text, (CASE WHEN base.rewritten THEN base."stored:settings" ELSE base."value:settings" END)::text) END)
        UNION ALL SELECT 'override', part.path, part.local, part.upstream, NULL
        FROM couplet.cell_parts('set', 'tags', (base."value:tags")::text, (CASE WHEN waiting.cells ? '"value:tags"' THEN (waiting.cells ->> '"value:tags"')::text[] ELSE base."value:tags" END)::text, target."tags"::text, (CASE WHEN base.rewritten THEN base."stored:tags" ELSE base."value:tags" END)::text) part
        WHERE part.edited AND target.xmin IS NOT NULL AND base.state <> 'gone' AND ('tags' = ANY (base.unset)) IS NOT TRUE AND (CASE WHEN 'tags' = ANY (base.unset) THEN NOT target."tags" IS NULL ELSE (target."tags")::text COLLATE "C" IS DISTINCT FROM (base."value:tags")::text COLLATE "C" AND (base.rewritten AND (target."tags")::text COLLATE "C" IS NOT DISTINCT FROM (base."stored:tags")::text COLLATE "C") IS NOT TRUE AND couplet.has_edited_parts('set', (base."value:tags")::text, target."tags"::text, (CASE WHEN base.rewritten THEN base."stored:tags" ELSE base."value:tags" END)::text) END)
        OFFSET 0) found
    WHERE (target.xmin IS NULL OR base.state IS DISTINCT FROM 'synced' OR base.revisit OR target."settings" IS DISTINCT FROM base."value:settings" OR (target."tags")::text COLLATE "C" IS DISTINCT FROM (base."value:tags")::text COLLATE "C")
      AND ($1 IS NULL OR couplet.in_scope(coalesce(base.slice::jsonb, jsonb_build_object()), $1))
      AND ($2 IS NULL OR base.state IS NOT NULL AND (base."handle:emp_no") IN (SELECT (pick.handle ->> 0)::integer FROM jsonb_array_elements($2) pick (handle)))
    ORDER BY coalesce(base."handle:emp_no", target."emp_no"), found.name NULLS FIRST
$$;

CREATE FUNCTION couplet.couple_1_emptied_cells() RETURNS TABLE(slice text, handle text[], name text, before text, after text) AS $$
    -- The cells that upstream empties. One that is already empty locally counts too: its override would end, and the next value would be written.
    SELECT delta.slice, ARRAY[base."handle:emp_no"::text], cell.name, cell.before, cell.after
    FROM pg_temp.couplet_delta_1 delta
    LEFT JOIN couplet.base_1 entry ON delta."handle:emp_no" = entry."handle:emp_no"
    CROSS JOIN LATERAL (SELECT delta."handle:emp_no",
        CASE WHEN entry.state IS NULL THEN delta."base_value:settings" ELSE entry."value:settings" END AS "value:settings",
        CASE WHEN entry.state IS NULL THEN delta."base_value:tags" ELSE entry."value:tags" END AS "value:tags") base
    CROSS JOIN LATERAL (VALUES ('settings', base."value:settings" IS NOT NULL AND NOT delta."value:settings" IS NOT NULL, base."value:settings"::text, delta."value:settings"::text),
        ('tags', base."value:tags" IS NOT NULL AND NOT delta."value:tags" IS NOT NULL, base."value:tags"::text, delta."value:tags"::text)) cell (name, emptied, before, after)
    WHERE delta.slice IS NOT NULL AND coalesce(entry.state = 'synced', delta.base_slice IS NOT NULL) AND entry.reason IS NULL AND (base."value:settings" IS NOT NULL AND NOT delta."value:settings" IS NOT NULL OR base."value:tags" IS NOT NULL AND NOT delta."value:tags" IS NOT NULL) AND cell.emptied
$$;

CREATE FUNCTION couplet.couple_1_kept_cells(text) RETURNS TABLE(slice text) AS $$
    -- The rows that had a value in one column, and still have one.
    SELECT delta.slice
    FROM pg_temp.couplet_delta_1 delta
    LEFT JOIN couplet.base_1 entry ON delta."handle:emp_no" = entry."handle:emp_no"
    CROSS JOIN LATERAL (SELECT delta."handle:emp_no",
        CASE WHEN entry.state IS NULL THEN delta."base_value:settings" ELSE entry."value:settings" END AS "value:settings",
        CASE WHEN entry.state IS NULL THEN delta."base_value:tags" ELSE entry."value:tags" END AS "value:tags") base
    WHERE delta.slice IS NOT NULL AND coalesce(entry.state = 'synced', delta.base_slice IS NOT NULL) AND entry.reason IS NULL AND CASE $1
        WHEN 'settings' THEN base."value:settings" IS NOT NULL AND delta."value:settings" IS NOT NULL
        WHEN 'tags' THEN base."value:tags" IS NOT NULL AND delta."value:tags" IS NOT NULL END
    UNION ALL
    SELECT base.slice FROM couplet.couple_1_base() base
    WHERE base.state = 'synced' AND NOT EXISTS (SELECT FROM pg_temp.couplet_delta_1 delta WHERE delta."handle:emp_no" = base."handle:emp_no" AND delta.slice IS NOT NULL) AND CASE $1
        WHEN 'settings' THEN base."value:settings" IS NOT NULL
        WHEN 'tags' THEN base."value:tags" IS NOT NULL END
$$;

CREATE FUNCTION couplet.couple_1_detect_emptied_target(options couplet.merge_options) RETURNS void AS $$ #variable_conflict use_column
-- Counts the synced rows, of all slices, if the target has none of them. Nearly always the first row ends the search.
BEGIN
    PERFORM FROM (
        SELECT delta."handle:emp_no" FROM pg_temp.couplet_delta_1 delta
        WHERE delta.base_slice IS NOT NULL AND NOT EXISTS (SELECT FROM couplet.base_1 entry WHERE entry."handle:emp_no" = delta."handle:emp_no")
        UNION ALL
        SELECT base."handle:emp_no" FROM couplet.couple_1_base() base WHERE base.state = 'synced') base ("handle:emp_no")
    WHERE (SELECT true FROM "public"."person" target WHERE target."emp_no" = base."handle:emp_no" LIMIT 1) LIMIT 1;
    IF NOT FOUND THEN
        INSERT INTO pg_temp.couplet_counts (couple_id, slice, deleted_locally)
        SELECT 1, NULL, count(*) FROM (
        SELECT delta."handle:emp_no" FROM pg_temp.couplet_delta_1 delta
        WHERE delta.base_slice IS NOT NULL AND NOT EXISTS (SELECT FROM couplet.base_1 entry WHERE entry."handle:emp_no" = delta."handle:emp_no")
        UNION ALL
        SELECT base."handle:emp_no" FROM couplet.couple_1_base() base WHERE base.state = 'synced') base HAVING count(*) > 1;
    END IF;
END
$$;

CREATE FUNCTION couplet.couple_1_update_accepted(options couplet.merge_options) RETURNS void AS $$ #variable_conflict use_column
-- Keeps the counts of accepted overrides in step with the plan: a release ends some.
<<run>> DECLARE
    options ALIAS FOR $1;
BEGIN
    IF run.options.release THEN
        UPDATE couplet.accepted_overrides accepted SET rows = greatest(accepted.rows - released.rows, 0)
        FROM (SELECT plan.slice, cell.name, count(*) AS rows
              FROM pg_temp.couplet_plan_1 plan,
                   LATERAL (VALUES ('settings', CASE WHEN (plan."parts:settings").blocked IS NOT NULL THEN 'blocked' WHEN (plan."parts:settings").overridden THEN 'override' ELSE plan."verdict:settings" END), ('tags', CASE WHEN (plan."parts:tags").blocked IS NOT NULL THEN 'blocked' WHEN (plan."parts:tags").overridden THEN 'override' ELSE plan."verdict:tags" END)) cell (name, verdict)
              WHERE plan.action = 'update' AND cell.verdict = 'write' GROUP BY plan.slice, cell.name) released
        WHERE (accepted.couple_id, accepted.slice, accepted.name) = (1, released.slice, released.name);
    END IF;
END
$$;

CREATE FUNCTION couplet.couple_1_count_overrides(double precision, boolean) RETURNS TABLE(slice text, name text, edited bigint, total bigint) AS $$ #variable_conflict use_column
-- Counts each column's overrides in the slices that the run is about, or in all slices, and in a share of their rows or in all.
<<run>> DECLARE
    share ALIAS FOR $1;
    all_slices ALIAS FOR $2;
    page_share constant double precision := least(1, 100 * share); -- about one row of each page, since neighbours tend to be deleted together
    row_share constant double precision := share / page_share;
BEGIN
    IF run.share IS NULL THEN
        RETURN QUERY
        SELECT counted.slice, cell.name, cell.edited, counted.total
        FROM (
            SELECT edited.slice, count(*) AS total,
                ARRAY[count(*) FILTER (WHERE edited."value:settings"), count(*) FILTER (WHERE edited."value:tags")] AS edited
            FROM (
                SELECT base.slice, compared.*
                FROM couplet.couple_1_base() base
                CROSS JOIN LATERAL (
                    SELECT ('settings' = ANY (base.unset)) IS NOT TRUE AND (CASE WHEN 'settings' = ANY (base.unset) THEN NOT target."settings" IS NULL ELSE target."settings" IS DISTINCT FROM base."value:settings" AND (base.rewritten AND target."settings" IS NOT DISTINCT FROM base."stored:settings") IS NOT TRUE AND couplet.has_edited_parts('keys', (base."value:settings")::text, target."settings"::text, (CASE WHEN base.rewritten THEN base."stored:settings" ELSE base."value:settings" END)::text) END) AS "value:settings",
                           ('tags' = ANY (base.unset)) IS NOT TRUE AND (CASE WHEN 'tags' = ANY (base.unset) THEN NOT target."tags" IS NULL ELSE (target."tags")::text COLLATE "C" IS DISTINCT FROM (base."value:tags")::text COLLATE "C" AND (base.rewritten AND (target."tags")::text COLLATE "C" IS NOT DISTINCT FROM (base."stored:tags")::text COLLATE "C") IS NOT TRUE AND couplet.has_edited_parts('set', (base."value:tags")::text, target."tags"::text, (CASE WHEN base.rewritten THEN base."stored:tags" ELSE base."value:tags" END)::text) END) AS "value:tags"
                    FROM "public"."person" target
                    WHERE target."emp_no" = base."handle:emp_no") compared
                WHERE base.state = 'synced'
                OFFSET 0) edited -- Otherwise the join gives three columns for each cell, which is too many for a wide target.
            GROUP BY edited.slice) counted,
            unnest(ARRAY['settings', 'tags'], counted.edited) cell (name, edited);
    ELSE
        RETURN QUERY
        SELECT counted.slice, cell.name, cell.edited, counted.total
        FROM (
            SELECT edited.slice, count(*) AS total,
                ARRAY[count(*) FILTER (WHERE edited."value:settings"), count(*) FILTER (WHERE edited."value:tags")] AS edited
            FROM (
                SELECT base.slice, compared.*
                FROM (
    SELECT * FROM couplet.base_1 TABLESAMPLE SYSTEM (100 * run.page_share)
    WHERE random() < run.row_share
    UNION ALL
    SELECT upstream."handle:emp_no", upstream."value:settings", upstream."value:tags",
            upstream.slice, 'synced'::text AS state, false AS revisit, false AS leaving, false AS rewritten, false AS undo, NULL::text, NULL::text[], NULL::jsonb,
            NULL::text[]
    FROM (
    SELECT ("emp_no")::integer AS "handle:emp_no",
           ("settings")::jsonb AS "value:settings",
           ("tags")::text[] AS "value:tags",
           '{}'::text AS slice, _couplet_row AS source_row
    FROM "couplet_data"."hr" AS "hr" TABLESAMPLE SYSTEM (100 * run.page_share)
    WHERE random() < run.row_share) upstream
    WHERE upstream.source_row <= (SELECT seen_row FROM couplet.couple_state WHERE id = 1)
      AND NOT EXISTS (SELECT FROM couplet.base_1 entry WHERE entry."handle:emp_no" = upstream."handle:emp_no")) base
                CROSS JOIN LATERAL (
                    SELECT ('settings' = ANY (base.unset)) IS NOT TRUE AND (CASE WHEN 'settings' = ANY (base.unset) THEN NOT target."settings" IS NULL ELSE target."settings" IS DISTINCT FROM base."value:settings" AND (base.rewritten AND target."settings" IS NOT DISTINCT FROM base."stored:settings") IS NOT TRUE AND couplet.has_edited_parts('keys', (base."value:settings")::text, target."settings"::text, (CASE WHEN base.rewritten THEN base."stored:settings" ELSE base."value:settings" END)::text) END) AS "value:settings",
                           ('tags' = ANY (base.unset)) IS NOT TRUE AND (CASE WHEN 'tags' = ANY (base.unset) THEN NOT target."tags" IS NULL ELSE (target."tags")::text COLLATE "C" IS DISTINCT FROM (base."value:tags")::text COLLATE "C" AND (base.rewritten AND (target."tags")::text COLLATE "C" IS NOT DISTINCT FROM (base."stored:tags")::text COLLATE "C") IS NOT TRUE AND couplet.has_edited_parts('set', (base."value:tags")::text, target."tags"::text, (CASE WHEN base.rewritten THEN base."stored:tags" ELSE base."value:tags" END)::text) END) AS "value:tags"
                    FROM "public"."person" target
                    WHERE target."emp_no" = base."handle:emp_no" LIMIT 1) compared
                WHERE base.state = 'synced'
                OFFSET 0) edited -- Otherwise the join gives three columns for each cell, which is too many for a wide target.
            GROUP BY edited.slice) counted,
            unnest(ARRAY['settings', 'tags'], counted.edited) cell (name, edited);
    END IF;
END
$$;
