CREATE FUNCTION couplet.couple_1_upstream() RETURNS SETOF couplet.couple_1_row AS $$
    -- What upstream says: the source's rows, in the target's types.
    SELECT ("emp_no")::integer AS "handle:emp_no",
           ("name")::text AS "value:name",
           ("city")::text AS "value:city",
           '{}'::text AS slice, _couplet_row AS source_row
    FROM "couplet_data"."hr" AS "hr"
$$;

CREATE FUNCTION couplet.couple_1_base(revisit boolean DEFAULT false) RETURNS SETOF couplet.base_1 AS $$
    -- What upstream last said: the stored entries and, for the other rows, the stream table as the couple last saw it.
    SELECT * FROM couplet.base_1
    UNION ALL
    SELECT upstream."handle:emp_no", upstream."value:name", upstream."value:city",
            upstream.slice, 'synced'::text AS state, $1 AS revisit, false AS leaving, false AS rewritten, false AS undo, NULL::text, NULL::text[], NULL::text, NULL::text
    FROM couplet.couple_1_upstream() upstream
    WHERE upstream.source_row <= (SELECT seen_row FROM couplet.couple_state WHERE id = 1)
      AND NOT EXISTS (SELECT FROM couplet.base_1 entry WHERE entry."handle:emp_no" = upstream."handle:emp_no")
$$;

CREATE FUNCTION couplet.couple_1_removed(revisit boolean DEFAULT false) RETURNS SETOF couplet.base_1 AS $$
    -- The base of the rows that this transaction's refresh removed from the stream table.
    SELECT upstream."handle:emp_no", upstream."value:name", upstream."value:city",
            upstream.slice, 'synced'::text AS state, $1 AS revisit, false AS leaving, false AS rewritten, false AS undo, NULL::text, NULL::text[], NULL::text, NULL::text
    FROM (
    SELECT ("emp_no")::integer AS "handle:emp_no",
           ("name")::text AS "value:name",
           ("city")::text AS "value:city",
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
    SELECT coalesce(upstream."handle:emp_no", base."handle:emp_no"), upstream."value:name", upstream."value:city", upstream.slice, upstream.source_row,
           base.slice, base."value:name", base."value:city"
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
            unset = CASE WHEN back.is_new THEN ARRAY['name', 'city'] ELSE base.unset END, undo = base.undo AND NOT back.is_new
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
            before text[], "handle:emp_no" integer, "value:name" text, "value:city" text, "verdict:name" couplet.verdict, "verdict:city" couplet.verdict,
            in_conflict boolean DEFAULT false$body$); -- couplet.end_release reads it, even if the delta is empty.
    PERFORM couplet.revisit(1, 'base', $body$((run.options).handles IS NULL OR (base."handle:emp_no") IN (SELECT (pick.handle ->> 0)::integer FROM jsonb_array_elements((run.options).handles) pick (handle))) AND ((run.options).scope IS NULL OR couplet.in_scope(base.slice::jsonb, (run.options).scope))
            AND NOT EXISTS (SELECT FROM "public"."person" target WHERE target."emp_no" = base."handle:emp_no" AND NOT (CASE WHEN 'name' = ANY (base.unset) THEN NOT target."name" IS NULL ELSE target."name" IS DISTINCT FROM base."value:name" AND (base.rewritten AND target."name" IS NOT DISTINCT FROM base."stored:name") IS NOT TRUE END
            OR CASE WHEN 'city' = ANY (base.unset) THEN NOT target."city" IS NULL ELSE target."city" IS DISTINCT FROM base."value:city" AND (base.rewritten AND target."city" IS NOT DISTINCT FROM base."stored:city") IS NOT TRUE END))$body$, run.options);
    IF run.options.exclusions THEN
        DELETE FROM couplet.base_1 base WHERE base.state = 'gone' AND ((run.options).handles IS NULL OR (base."handle:emp_no") IN (SELECT (pick.handle ->> 0)::integer FROM jsonb_array_elements((run.options).handles) pick (handle))) AND ((run.options).scope IS NULL OR couplet.in_scope(base.slice::jsonb, (run.options).scope)) AND (run.options.picks -> ARRAY[base."handle:emp_no"::text]::text -> 'exclusion')::boolean IS NOT FALSE;
        UPDATE couplet.base_1 base SET state = 'new', reason = NULL
        WHERE base.revisit AND base.state IN ('synced', 'excluded') AND NOT EXISTS (SELECT FROM "public"."person" target WHERE target."emp_no" = base."handle:emp_no") AND ((run.options).handles IS NULL OR (base."handle:emp_no") IN (SELECT (pick.handle ->> 0)::integer FROM jsonb_array_elements((run.options).handles) pick (handle))) AND ((run.options).scope IS NULL OR couplet.in_scope(base.slice::jsonb, (run.options).scope)) AND (run.options.picks -> ARRAY[base."handle:emp_no"::text]::text -> 'exclusion')::boolean IS NOT FALSE;
    END IF;

    -- The base of a waiting row is older than what upstream says, so a released cell first catches up.
    IF EXISTS (SELECT FROM couplet.waiting_updates WHERE couple_id = 1) THEN
        UPDATE couplet.base_1 base SET "value:name" = CASE WHEN waiting.cells ? '"value:name"' THEN (waiting.cells ->> '"value:name"')::text ELSE base."value:name" END
        FROM couplet.waiting_updates waiting, "public"."person" target
        WHERE base.revisit AND waiting.couple_id = 1 AND waiting.identity = CASE WHEN base.revisit AND base.reason IS NOT NULL THEN ROW(base."handle:emp_no")::text END AND target."emp_no" = base."handle:emp_no"
          AND ((run.options).handles IS NULL OR (base."handle:emp_no") IN (SELECT (pick.handle ->> 0)::integer FROM jsonb_array_elements((run.options).handles) pick (handle))) AND ((run.options).scope IS NULL OR couplet.in_scope(base.slice::jsonb, (run.options).scope)) AND couplet.releases(run.options, ARRAY[base."handle:emp_no"::text], 'name') AND (CASE WHEN 'name' = ANY (base.unset) THEN NOT target."name" IS NULL ELSE target."name" IS DISTINCT FROM base."value:name" AND (base.rewritten AND target."name" IS NOT DISTINCT FROM base."stored:name") IS NOT TRUE END);
        UPDATE couplet.base_1 base SET "value:city" = CASE WHEN waiting.cells ? '"value:city"' THEN (waiting.cells ->> '"value:city"')::text ELSE base."value:city" END
        FROM couplet.waiting_updates waiting, "public"."person" target
        WHERE base.revisit AND waiting.couple_id = 1 AND waiting.identity = CASE WHEN base.revisit AND base.reason IS NOT NULL THEN ROW(base."handle:emp_no")::text END AND target."emp_no" = base."handle:emp_no"
          AND ((run.options).handles IS NULL OR (base."handle:emp_no") IN (SELECT (pick.handle ->> 0)::integer FROM jsonb_array_elements((run.options).handles) pick (handle))) AND ((run.options).scope IS NULL OR couplet.in_scope(base.slice::jsonb, (run.options).scope)) AND couplet.releases(run.options, ARRAY[base."handle:emp_no"::text], 'city') AND (CASE WHEN 'city' = ANY (base.unset) THEN NOT target."city" IS NULL ELSE target."city" IS DISTINCT FROM base."value:city" AND (base.rewritten AND target."city" IS NOT DISTINCT FROM base."stored:city") IS NOT TRUE END);
    END IF;
    INSERT INTO pg_temp.couplet_delta_1 SELECT base."handle:emp_no", base."value:name", base."value:city", base.slice FROM couplet.base_1 base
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
        CASE WHEN base.state = 'new' AND (target.xmin IS NULL OR coalesce(base.unset, '{}') @> ARRAY['name', 'city']) THEN NULL -- never applied
             WHEN target.xmin IS NULL AND (base.state = 'kept' OR base.state = 'held' AND base.reason <> couplet.changed_meanwhile()) THEN NULL
             WHEN target.xmin IS NULL THEN 'gone' -- an exclusion, since it was deleted locally before anything held it
             ELSE 'held' END,
        CASE WHEN target.xmin IS NULL THEN NULL
             WHEN (CASE WHEN 'name' = ANY (base.unset) THEN NOT target."name" IS NULL ELSE target."name" IS DISTINCT FROM base."value:name" AND (base.rewritten AND target."name" IS NOT DISTINCT FROM base."stored:name") IS NOT TRUE END) AND NOT couplet.releases_row(run.options, ARRAY[base."handle:emp_no"::text]) THEN 'override in "name"'
             WHEN (CASE WHEN 'city' = ANY (base.unset) THEN NOT target."city" IS NULL ELSE target."city" IS DISTINCT FROM base."value:city" AND (base.rewritten AND target."city" IS NOT DISTINCT FROM base."stored:city") IS NOT TRUE END) AND NOT couplet.releases_row(run.options, ARRAY[base."handle:emp_no"::text]) THEN 'override in "city"' END
    FROM (
        SELECT ctid AS entry, NULL::tid AS delta_row, * FROM couplet.base_1 base
        WHERE (revisit AND leaving OR state = 'held' OR state = 'kept' AND run.with_delta)
          AND (NOT run.options.release AND run.options.undo IS NULL OR EXISTS (SELECT FROM pg_temp.couplet_delta_1 delta WHERE delta."handle:emp_no" = base."handle:emp_no" AND delta.slice IS NOT NULL))
        UNION ALL
        SELECT NULL, ctid, delta."handle:emp_no", delta."base_value:name", delta."base_value:city",
            delta.base_slice, 'synced'::text AS state, false AS revisit, false AS leaving, false AS rewritten, false AS undo, NULL::text, NULL::text[], NULL::text,
            NULL::text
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
            before text[], "handle:emp_no" integer, "value:name" text, "value:city" text, "verdict:name" couplet.verdict, "verdict:city" couplet.verdict,
            in_conflict boolean DEFAULT false$body$);
        INSERT INTO pg_temp.couplet_plan_1
        SELECT CASE WHEN row_xmin IS NOT NULL THEN CASE WHEN 'write' IN ("verdict:name", "verdict:city") THEN 'update'::couplet.action ELSE 'none' END
                    WHEN was IN ('synced', 'excluded') THEN 'exclude'
                    WHEN was <> 'new' THEN 'none'
                    ELSE 'insert' END,
               NULL AS reason, 'blocked' IN ("verdict:name", "verdict:city") AS blocked, decided.*
        FROM (
            SELECT target.tableoid, target.ctid, target.xmin AS row_xmin, base.state AS was, entry.state IS NOT NULL AS has_entry,
                entry.reason IS NOT NULL AS waited, compared.changed, delta.slice, base.slice AS base_slice, delta.source_row,
                CASE WHEN target.xmin IS NOT NULL THEN ARRAY[CASE WHEN NOT (target."name" IS NOT DISTINCT FROM upstream."value:name") THEN target."name"::text END,
            CASE WHEN NOT (target."city" IS NOT DISTINCT FROM upstream."value:city") THEN target."city"::text END] END AS before,
                upstream."handle:emp_no", upstream."value:name", upstream."value:city",
                couplet.decide(agrees => target."name" IS NOT DISTINCT FROM upstream."value:name", changed => base."value:name" IS DISTINCT FROM upstream."value:name",
                    edited => target."name" IS DISTINCT FROM base."value:name" AND (entry.rewritten AND target."name" IS NOT DISTINCT FROM entry."stored:name") IS NOT TRUE,
                    adopting => base.state IS NULL OR 'name' = ANY (entry.unset), vacant => target."name" IS NULL, overwrite => couplet.releases(run.options, ARRAY[entry."handle:emp_no"::text], 'name'), absent => target.xmin IS NULL, releasing => run.options.release) AS "verdict:name",
                couplet.decide(agrees => target."city" IS NOT DISTINCT FROM upstream."value:city", changed => base."value:city" IS DISTINCT FROM upstream."value:city",
                    edited => target."city" IS DISTINCT FROM base."value:city" AND (entry.rewritten AND target."city" IS NOT DISTINCT FROM entry."stored:city") IS NOT TRUE,
                    adopting => base.state IS NULL OR 'city' = ANY (entry.unset), vacant => target."city" IS NULL, overwrite => couplet.releases(run.options, ARRAY[entry."handle:emp_no"::text], 'city'), absent => target.xmin IS NULL, releasing => run.options.release) AS "verdict:city"
            FROM (SELECT * FROM pg_temp.couplet_delta_1 WHERE slice IS NOT NULL) delta
            LEFT JOIN couplet.base_1 entry ON delta."handle:emp_no" = entry."handle:emp_no"
            CROSS JOIN LATERAL (
                SELECT CASE WHEN entry.state IS NOT NULL THEN entry.state WHEN delta.base_slice IS NOT NULL THEN 'synced' END AS state,
                       coalesce(entry.slice, delta.base_slice) AS slice,
                       CASE WHEN entry.state IS NULL THEN delta."base_value:name" ELSE entry."value:name" END AS "value:name",
                       CASE WHEN entry.state IS NULL THEN delta."base_value:city" ELSE entry."value:city" END AS "value:city") base
            CROSS JOIN LATERAL (SELECT base.state IS NULL OR NOT (delta."value:name" IS NOT DISTINCT FROM base."value:name" AND delta."value:city" IS NOT DISTINCT FROM base."value:city") AS changed) compared
            CROSS JOIN LATERAL (SELECT delta.*) upstream
            LEFT JOIN "public"."person" target ON target."emp_no" = upstream."handle:emp_no"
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
        SET "name" = CASE WHEN plan."verdict:name" THEN plan."value:name" ELSE target."name" END,
            "city" = CASE WHEN plan."verdict:city" THEN plan."value:city" ELSE target."city" END
        FROM (SELECT table_oid, row_ctid, row_xmin, "handle:emp_no",
            "verdict:name" = 'write' AS "verdict:name", CASE "verdict:name" WHEN 'write' THEN "value:name" END AS "value:name",
            "verdict:city" = 'write' AS "verdict:city", CASE "verdict:city" WHEN 'write' THEN "value:city" END AS "value:city"
              FROM pg_temp.couplet_plan_1 WHERE action = 'update' AND ctid BETWEEN coalesce(run.low, '(0,0)') AND coalesce(run.high, '(4294967295,0)') ORDER BY row_ctid) plan
        WHERE target.ctid = plan.row_ctid AND target.tableoid = plan.table_oid AND target.xmin = plan.row_xmin
          AND (target.xmax = 0 OR (SELECT true FROM "public"."person" target WHERE target.ctid = plan.row_ctid AND target.tableoid = plan.table_oid AND target.xmin = plan.row_xmin FOR NO KEY UPDATE SKIP LOCKED));
        GET DIAGNOSTICS run.updated = ROW_COUNT;
    END IF;
    IF run.inserts > 0 THEN
        INSERT INTO "public"."person" ("emp_no", "name", "city") OVERRIDING SYSTEM VALUE
        SELECT plan."handle:emp_no", plan."value:name", plan."value:city"
        FROM (SELECT * FROM (SELECT ctid, action, reason, blocked, changed, before, source_row, "handle:emp_no", "value:name", "value:city", "verdict:name", "verdict:city" FROM pg_temp.couplet_plan_1
            UNION ALL SELECT '(0,1)', 'insert', NULL, false, true, NULL, source_row, "handle:emp_no", "value:name", "value:city", NULL, NULL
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
        CASE WHEN coalesce(plan."verdict:name", 'write') = $1 THEN ARRAY[['name', plan.before[1], plan."value:name"::text]] END ||
        CASE WHEN coalesce(plan."verdict:city", 'write') = $1 THEN ARRAY[['city', plan.before[2], plan."value:city"::text]] END
    FROM (SELECT ctid, action, reason, blocked, changed, before, source_row, "handle:emp_no", "value:name", "value:city", "verdict:name", "verdict:city" FROM pg_temp.couplet_plan_1
            UNION ALL SELECT '(0,1)', 'insert', NULL, false, true, NULL, source_row, "handle:emp_no", "value:name", "value:city", NULL, NULL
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
            plan.was IS NOT NULL AND plan.row_xmin IS NOT NULL AND (plan.blocked OR 'override' IN (plan."verdict:name", plan."verdict:city")) AS has_override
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
            SELECT 'name', plan.before[1], plan.before[1], (previous)::text, (plan."value:name")::text, previous IS DISTINCT FROM plan."value:name"
            FROM (SELECT CASE WHEN base.state IS NULL THEN delta."base_value:name" ELSE CASE WHEN waiting.cells ? '"value:name"' THEN (waiting.cells ->> '"value:name"')::text ELSE base."value:name" END END) said (previous)
            WHERE plan."verdict:name" IN ('blocked', 'override') AND ('name' = ANY (base.unset)) IS NOT TRUE
            UNION ALL
            SELECT 'city', plan.before[2], plan.before[2], (previous)::text, (plan."value:city")::text, previous IS DISTINCT FROM plan."value:city"
            FROM (SELECT CASE WHEN base.state IS NULL THEN delta."base_value:city" ELSE CASE WHEN waiting.cells ? '"value:city"' THEN (waiting.cells ->> '"value:city"')::text ELSE base."value:city" END END) said (previous)
            WHERE plan."verdict:city" IN ('blocked', 'override') AND ('city' = ANY (base.unset)) IS NOT TRUE) cell ("column", local, local_after, previous, upstream, changed)
        WHERE planned.has_override
    ), compared AS (
        -- A cell that was edited again has no conflict, until upstream changes it again.
        SELECT overridden.*, overridden.changed AND NOT run.options.release AS updated, known.couple_id IS NULL AS opened,
               CASE WHEN known.couple_id IS NULL THEN overridden.previous ELSE known.earlier END AS earlier, known.changed_at, known.run_id
        FROM overridden
        LEFT JOIN known ON (known.handle, known."column") = (overridden.handle, overridden."column") AND known.local IS NOT DISTINCT FROM overridden.local
    ), next AS MATERIALIZED (
        SELECT * FROM compared WHERE CASE WHEN updated THEN opened OR earlier IS DISTINCT FROM upstream ELSE NOT opened END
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
        INSERT INTO couplet.base_1 AS base ("handle:emp_no", "value:name", "value:city", slice, state, revisit, reason, unset)
        SELECT "handle:emp_no", "value:name", "value:city", slice, 'new', true, reason, ARRAY['name', 'city'] FROM pg_temp.couplet_plan_1 WHERE action = 'wait'
          AND NOT (run.options.release AND row_xmin IS NOT NULL) -- No run tries a release again, so its cells stay overrides.
        ON CONFLICT ("handle:emp_no") DO UPDATE
        SET "handle:emp_no" = CASE WHEN base.state = 'new' THEN excluded."handle:emp_no" ELSE base."handle:emp_no" END,
            "value:name" = CASE WHEN 'name' = ANY (base.unset) THEN excluded."value:name" ELSE base."value:name" END,
            "value:city" = CASE WHEN 'city' = ANY (base.unset) THEN excluded."value:city" ELSE base."value:city" END,
            slice = excluded.slice, revisit = base.state IN ('new', 'synced', 'excluded'), reason = excluded.reason
        WHERE (base.reason, base.slice, base.revisit) IS DISTINCT FROM (excluded.reason, excluded.slice, true)
           OR base.state = 'new' AND NOT (base."handle:emp_no" IS NOT DISTINCT FROM excluded."handle:emp_no" AND base."value:name" IS NOT DISTINCT FROM excluded."value:name"
            AND base."value:city" IS NOT DISTINCT FROM excluded."value:city");
        INSERT INTO couplet.waiting_updates
        SELECT 1, ROW(base."handle:emp_no")::text,
               jsonb_object(ARRAY[['"handle:emp_no"', plan."handle:emp_no"::text COLLATE "default"], ['"value:name"', plan."value:name"::text COLLATE "default"], ['"value:city"', plan."value:city"::text COLLATE "default"]])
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
                SELECT plan."handle:emp_no", plan."value:name", plan."value:city", plan.slice, plan.action, plan.has_entry, plan.in_conflict,
                    CASE WHEN run.options.release AND plan.action <> 'insert' THEN plan.was WHEN plan.action = 'exclude' THEN 'excluded' ELSE 'synced' END AS state
                FROM pg_temp.couplet_plan_1 plan WHERE plan.action <> 'wait') written) next
        WHERE needs_entry OR has_entry) next ON base."handle:emp_no" = next."handle:emp_no"
    WHEN MATCHED AND NOT next.needs_entry THEN DELETE
    WHEN MATCHED THEN UPDATE
        SET "value:name" = next."value:name", "value:city" = next."value:city", 
            slice = next.slice, state = next.state, rewritten = next.rewritten,
            -- A release applies the base, and leaves what upstream has said since to the next run.
            revisit = run.options.release AND base.revisit, undo = run.options.release AND base.undo,
            reason = CASE WHEN run.options.release AND next.action <> 'insert' THEN base.reason END,
            unset = CASE WHEN run.options.release THEN base.unset END
    WHEN NOT MATCHED THEN
        INSERT ("handle:emp_no", "value:name", "value:city", slice, state, rewritten)
        VALUES (next."handle:emp_no", next."value:name", next."value:city", next.slice, next.state, next.rewritten);
    PERFORM couplet.analyze_if_resized('couplet.base_1', '"handle:emp_no"' || ', state, revisit, leaving');
END
$$;

CREATE FUNCTION couplet.couple_1_add_entries(delta_rows tid[], states text[], reasons text[]) RETURNS void AS $$
    -- Stores the base of some rows of the delta, which the stream table no longer gives.
    INSERT INTO couplet.base_1 ("handle:emp_no", "value:name", "value:city", slice, state, reason, revisit)
    SELECT delta."handle:emp_no", delta."base_value:name", delta."base_value:city", delta.base_slice, new.state, new.reason, new.state = 'synced'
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
    SELECT upstream."handle:emp_no", upstream."value:name", upstream."value:city",
            upstream.slice, 'synced'::text AS state, false AS revisit, false AS leaving, false AS rewritten, false AS undo, NULL::text, NULL::text[], NULL::text, NULL::text
    FROM (
    SELECT ("emp_no")::integer AS "handle:emp_no",
           ("name")::text AS "value:name",
           ("city")::text AS "value:city",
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
        INSERT INTO couplet.base_1 ("handle:emp_no", "value:name", "value:city", slice, state)
        SELECT base."handle:emp_no", base."value:name", base."value:city", base.slice, 'excluded' FROM couplet.couple_1_base() base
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
               CASE WHEN target.xmin IS NOT NULL THEN (SELECT to_json(cells.*)::text FROM (SELECT target."emp_no", target."name", target."city") cells) END AS local,
               CASE WHEN whole.kind IN ('exclusion', 'waiting') THEN
                   (SELECT to_json(cells.*)::text FROM (SELECT CASE WHEN waiting.cells ? '"handle:emp_no"' THEN (waiting.cells ->> '"handle:emp_no"')::integer ELSE base."handle:emp_no" END AS "emp_no", CASE WHEN waiting.cells ? '"value:name"' THEN (waiting.cells ->> '"value:name"')::text ELSE base."value:name" END AS "name", CASE WHEN waiting.cells ? '"value:city"' THEN (waiting.cells ->> '"value:city"')::text ELSE base."value:city" END AS "city") cells) END AS upstream,
               CASE WHEN whole.kind = 'exclusion' THEN CASE base.state WHEN 'gone' THEN 'no longer upstream' END ELSE base.reason END AS reason
        FROM (SELECT CASE WHEN target.xmin IS NULL AND base.state IN ('synced', 'excluded', 'gone') THEN 'exclusion'
                          WHEN base.revisit AND base.reason IS NOT NULL THEN 'waiting'
                          WHEN target.xmin IS NOT NULL AND base.state = 'held' THEN 'held'
                          WHEN coalesce(base.state, 'gone') = 'gone' THEN 'local' END AS kind) whole
        WHERE whole.kind IS NOT NULL
        UNION ALL SELECT 'override', 'name', target."name"::text, CASE WHEN waiting.cells ? '"value:name"' THEN (waiting.cells ->> '"value:name"')::text ELSE base."value:name" END::text, NULL
        WHERE target.xmin IS NOT NULL AND base.state <> 'gone' AND ('name' = ANY (base.unset)) IS NOT TRUE AND (CASE WHEN 'name' = ANY (base.unset) THEN NOT target."name" IS NULL ELSE target."name" IS DISTINCT FROM base."value:name" AND (base.rewritten AND target."name" IS NOT DISTINCT FROM base."stored:name") IS NOT TRUE END)
        UNION ALL SELECT 'override', 'city', target."city"::text, CASE WHEN waiting.cells ? '"value:city"' THEN (waiting.cells ->> '"value:city"')::text ELSE base."value:city" END::text, NULL
        WHERE target.xmin IS NOT NULL AND base.state <> 'gone' AND ('city' = ANY (base.unset)) IS NOT TRUE AND (CASE WHEN 'city' = ANY (base.unset) THEN NOT target."city" IS NULL ELSE target."city" IS DISTINCT FROM base."value:city" AND (base.rewritten AND target."city" IS NOT DISTINCT FROM base."stored:city") IS NOT TRUE END)
        OFFSET 0) found
    WHERE (target.xmin IS NULL OR base.state IS DISTINCT FROM 'synced' OR base.revisit OR target."name" IS DISTINCT FROM base."value:name" OR target."city" IS DISTINCT FROM base."value:city")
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
               CASE WHEN target.xmin IS NOT NULL THEN (SELECT to_json(cells.*)::text FROM (SELECT target."emp_no", target."name", target."city") cells) END AS local,
               CASE WHEN whole.kind IN ('exclusion', 'waiting') THEN
                   (SELECT to_json(cells.*)::text FROM (SELECT CASE WHEN waiting.cells ? '"handle:emp_no"' THEN (waiting.cells ->> '"handle:emp_no"')::integer ELSE base."handle:emp_no" END AS "emp_no", CASE WHEN waiting.cells ? '"value:name"' THEN (waiting.cells ->> '"value:name"')::text ELSE base."value:name" END AS "name", CASE WHEN waiting.cells ? '"value:city"' THEN (waiting.cells ->> '"value:city"')::text ELSE base."value:city" END AS "city") cells) END AS upstream,
               CASE WHEN whole.kind = 'exclusion' THEN CASE base.state WHEN 'gone' THEN 'no longer upstream' END ELSE base.reason END AS reason
        FROM (SELECT CASE WHEN target.xmin IS NULL AND base.state IN ('synced', 'excluded', 'gone') THEN 'exclusion'
                          WHEN base.revisit AND base.reason IS NOT NULL THEN 'waiting'
                          WHEN target.xmin IS NOT NULL AND base.state = 'held' THEN 'held'
                          WHEN coalesce(base.state, 'gone') = 'gone' THEN 'local' END AS kind) whole
        WHERE whole.kind IS NOT NULL
        UNION ALL SELECT 'override', 'name', target."name"::text, CASE WHEN waiting.cells ? '"value:name"' THEN (waiting.cells ->> '"value:name"')::text ELSE base."value:name" END::text, NULL
        WHERE target.xmin IS NOT NULL AND base.state <> 'gone' AND ('name' = ANY (base.unset)) IS NOT TRUE AND (CASE WHEN 'name' = ANY (base.unset) THEN NOT target."name" IS NULL ELSE target."name" IS DISTINCT FROM base."value:name" AND (base.rewritten AND target."name" IS NOT DISTINCT FROM base."stored:name") IS NOT TRUE END)
        UNION ALL SELECT 'override', 'city', target."city"::text, CASE WHEN waiting.cells ? '"value:city"' THEN (waiting.cells ->> '"value:city"')::text ELSE base."value:city" END::text, NULL
        WHERE target.xmin IS NOT NULL AND base.state <> 'gone' AND ('city' = ANY (base.unset)) IS NOT TRUE AND (CASE WHEN 'city' = ANY (base.unset) THEN NOT target."city" IS NULL ELSE target."city" IS DISTINCT FROM base."value:city" AND (base.rewritten AND target."city" IS NOT DISTINCT FROM base."stored:city") IS NOT TRUE END)
        OFFSET 0) found
    WHERE (target.xmin IS NULL OR base.state IS DISTINCT FROM 'synced' OR base.revisit OR target."name" IS DISTINCT FROM base."value:name" OR target."city" IS DISTINCT FROM base."value:city")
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
        CASE WHEN entry.state IS NULL THEN delta."base_value:name" ELSE entry."value:name" END AS "value:name",
        CASE WHEN entry.state IS NULL THEN delta."base_value:city" ELSE entry."value:city" END AS "value:city") base
    CROSS JOIN LATERAL (VALUES ('name', coalesce(base."value:name"::text <> '', false) AND NOT coalesce(delta."value:name"::text <> '', false), base."value:name"::text, delta."value:name"::text),
        ('city', coalesce(base."value:city"::text <> '', false) AND NOT coalesce(delta."value:city"::text <> '', false), base."value:city"::text, delta."value:city"::text)) cell (name, emptied, before, after)
    WHERE delta.slice IS NOT NULL AND coalesce(entry.state = 'synced', delta.base_slice IS NOT NULL) AND entry.reason IS NULL AND (coalesce(base."value:name"::text <> '', false) AND NOT coalesce(delta."value:name"::text <> '', false)
            OR coalesce(base."value:city"::text <> '', false) AND NOT coalesce(delta."value:city"::text <> '', false)) AND cell.emptied
$$;

CREATE FUNCTION couplet.couple_1_kept_cells(text) RETURNS TABLE(slice text) AS $$
    -- The rows that had a value in one column, and still have one.
    SELECT delta.slice
    FROM pg_temp.couplet_delta_1 delta
    LEFT JOIN couplet.base_1 entry ON delta."handle:emp_no" = entry."handle:emp_no"
    CROSS JOIN LATERAL (SELECT delta."handle:emp_no",
        CASE WHEN entry.state IS NULL THEN delta."base_value:name" ELSE entry."value:name" END AS "value:name",
        CASE WHEN entry.state IS NULL THEN delta."base_value:city" ELSE entry."value:city" END AS "value:city") base
    WHERE delta.slice IS NOT NULL AND coalesce(entry.state = 'synced', delta.base_slice IS NOT NULL) AND entry.reason IS NULL AND CASE $1
        WHEN 'name' THEN coalesce(base."value:name"::text <> '', false) AND coalesce(delta."value:name"::text <> '', false)
        WHEN 'city' THEN coalesce(base."value:city"::text <> '', false) AND coalesce(delta."value:city"::text <> '', false) END
    UNION ALL
    SELECT base.slice FROM couplet.couple_1_base() base
    WHERE base.state = 'synced' AND NOT EXISTS (SELECT FROM pg_temp.couplet_delta_1 delta WHERE delta."handle:emp_no" = base."handle:emp_no" AND delta.slice IS NOT NULL) AND CASE $1
        WHEN 'name' THEN coalesce(base."value:name"::text <> '', false)
        WHEN 'city' THEN coalesce(base."value:city"::text <> '', false) END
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
                   LATERAL (VALUES ('name', plan."verdict:name"), ('city', plan."verdict:city")) cell (name, verdict)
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
                ARRAY[count(*) FILTER (WHERE edited."value:name"), count(*) FILTER (WHERE edited."value:city")] AS edited
            FROM (
                SELECT base.slice, compared.*
                FROM couplet.couple_1_base() base
                CROSS JOIN LATERAL (
                    SELECT ('name' = ANY (base.unset)) IS NOT TRUE AND (CASE WHEN 'name' = ANY (base.unset) THEN NOT target."name" IS NULL ELSE target."name" IS DISTINCT FROM base."value:name" AND (base.rewritten AND target."name" IS NOT DISTINCT FROM base."stored:name") IS NOT TRUE END) AS "value:name",
                           ('city' = ANY (base.unset)) IS NOT TRUE AND (CASE WHEN 'city' = ANY (base.unset) THEN NOT target."city" IS NULL ELSE target."city" IS DISTINCT FROM base."value:city" AND (base.rewritten AND target."city" IS NOT DISTINCT FROM base."stored:city") IS NOT TRUE END) AS "value:city"
                    FROM "public"."person" target
                    WHERE target."emp_no" = base."handle:emp_no") compared
                WHERE base.state = 'synced'
                OFFSET 0) edited -- Otherwise the join gives three columns for each cell, which is too many for a wide target.
            GROUP BY edited.slice) counted,
            unnest(ARRAY['name', 'city'], counted.edited) cell (name, edited);
    ELSE
        RETURN QUERY
        SELECT counted.slice, cell.name, cell.edited, counted.total
        FROM (
            SELECT edited.slice, count(*) AS total,
                ARRAY[count(*) FILTER (WHERE edited."value:name"), count(*) FILTER (WHERE edited."value:city")] AS edited
            FROM (
                SELECT base.slice, compared.*
                FROM (
    SELECT * FROM couplet.base_1 TABLESAMPLE SYSTEM (100 * run.page_share)
    WHERE random() < run.row_share
    UNION ALL
    SELECT upstream."handle:emp_no", upstream."value:name", upstream."value:city",
            upstream.slice, 'synced'::text AS state, false AS revisit, false AS leaving, false AS rewritten, false AS undo, NULL::text, NULL::text[], NULL::text, NULL::text
    FROM (
    SELECT ("emp_no")::integer AS "handle:emp_no",
           ("name")::text AS "value:name",
           ("city")::text AS "value:city",
           '{}'::text AS slice, _couplet_row AS source_row
    FROM "couplet_data"."hr" AS "hr" TABLESAMPLE SYSTEM (100 * run.page_share)
    WHERE random() < run.row_share) upstream
    WHERE upstream.source_row <= (SELECT seen_row FROM couplet.couple_state WHERE id = 1)
      AND NOT EXISTS (SELECT FROM couplet.base_1 entry WHERE entry."handle:emp_no" = upstream."handle:emp_no")) base
                CROSS JOIN LATERAL (
                    SELECT ('name' = ANY (base.unset)) IS NOT TRUE AND (CASE WHEN 'name' = ANY (base.unset) THEN NOT target."name" IS NULL ELSE target."name" IS DISTINCT FROM base."value:name" AND (base.rewritten AND target."name" IS NOT DISTINCT FROM base."stored:name") IS NOT TRUE END) AS "value:name",
                           ('city' = ANY (base.unset)) IS NOT TRUE AND (CASE WHEN 'city' = ANY (base.unset) THEN NOT target."city" IS NULL ELSE target."city" IS DISTINCT FROM base."value:city" AND (base.rewritten AND target."city" IS NOT DISTINCT FROM base."stored:city") IS NOT TRUE END) AS "value:city"
                    FROM "public"."person" target
                    WHERE target."emp_no" = base."handle:emp_no" LIMIT 1) compared
                WHERE base.state = 'synced'
                OFFSET 0) edited -- Otherwise the join gives three columns for each cell, which is too many for a wide target.
            GROUP BY edited.slice) counted,
            unnest(ARRAY['name', 'city'], counted.edited) cell (name, edited);
    END IF;
END
$$;
