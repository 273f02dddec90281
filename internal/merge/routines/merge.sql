-- Merges one stream, and returns a report on each couple. A run, a preview, a release, an undo and couplet.couple all call it.
CREATE FUNCTION couplet.merge(stream_name text, options couplet.merge_options) RETURNS jsonb
LANGUAGE plpgsql
-- The settings are fixed, so that the same row gives the same values to every caller.
SET search_path = pg_catalog SET timezone = 'UTC' SET datestyle = 'ISO, YMD' SET intervalstyle = postgres SET extra_float_digits = 1
-- At the default page costs, the planner would read the whole target to find 1% of its rows.
SET seq_page_cost = 0.25 SET random_page_cost = 0.3
SET jit = off SET work_mem = '256MB' SET row_security = off AS $$
DECLARE
    stream couplet.stream_state;
    c couplet.couple_state;
    couples couplet.couple_state[] := '{}';
    ids integer[] := '{}';
    first_loads integer[] := '{}';
BEGIN
    SELECT * INTO STRICT stream FROM couplet.stream_state WHERE name = stream_name;
    PERFORM set_config('search_path', stream.search_path, true), set_config('timezone', stream.timezone, true);
    FOR c IN SELECT * FROM couplet.couple_state WHERE stream_id = stream.id ORDER BY (runtime -> 'turn')::integer LOOP
        IF options.couples IS NULL OR c.name = ANY (options.couples) THEN
            couples := couples || c;
            ids := ids || c.id;
            IF c.seen_row = 0 AND couplet.is_first_load(c, options) THEN
                first_loads := first_loads || c.id;
            END IF;
        ELSE
            PERFORM couplet.skip_couple(c, couplet.options_for_table(options, c.table_id));
        END IF;
    END LOOP;

    PERFORM couplet.create_working_tables(couples, options);
    PERFORM couplet.guard_deliveries(stream, options) WHERE options.deliveries <> '[]';
    IF ids <> '{}' OR options.couples IS NULL AND stream.assertions <> '{}' OR options.undo IS NOT NULL THEN
        PERFORM couplet.require_grants(ids);
        RETURN couplet.merge_in_attempts(stream, couples, first_loads, options);
    END IF;
    PERFORM couplet.use_row_security();
    PERFORM couplet.expire_rows(loaded) FROM unnest(options.tables) loaded WHERE loaded.retain IS NOT NULL;
    PERFORM couplet.require_all_rows('{}'); -- The load may have read a table of the user's.
    RETURN NULL;
END $$;

-- Repeats the merge until an attempt gets through. The application may have got in between, and the next attempt sees what it did.
-- Whatever follows the writes is part of the attempt, so that it cannot wait long for a lock while rows are held.
CREATE FUNCTION couplet.merge_in_attempts(
    stream couplet.stream_state, couples couplet.couple_state[], first_loads integer[], options couplet.merge_options) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    attempts constant integer := 5;
    most_waits constant integer := 10;
    lock_timeout constant text := current_setting('lock_timeout');
    -- After an earlier merge, or the locks of a release, the transaction holds rows that no rollback here frees.
    holds_rows constant boolean := current_setting('couplet.holds_rows', true) IS NOT DISTINCT FROM 'on';
    waits integer := 0;
    timeouts integer := 0;
    started timestamptz;
    give_up_at timestamptz;
    detail text;
    reports jsonb;
BEGIN
    options.attempt := 1;
    options.check_at_once := false;
    LOOP
        started := clock_timestamp();
        options.may_wait := waits < most_waits AND NOT holds_rows;
        BEGIN
            PERFORM set_config('lock_timeout', (extract(epoch FROM couplet.attempt_lock_timeout(timeouts)) * 1000)::integer::text, true);
            IF options.undo IS NULL THEN
                PERFORM couplet.lock_asserted_tables(stream, options);
                PERFORM couplet.merge_couples(couples, first_loads, couplet.watch_targets(stream, couples), options);
                PERFORM couplet.check_assertions(stream, options);
            ELSE
                PERFORM couplet.undo_merges(stream, couples, options);
            END IF;
            reports := couplet.finish_couples(couples, options);
            PERFORM couplet.expire_rows(loaded) FROM unnest(options.tables) loaded WHERE loaded.retain IS NOT NULL;
            PERFORM couplet.require_all_rows(couplet.needed_privileges(ARRAY(SELECT id FROM unnest(couples)))) WHERE current_setting('row_security')::boolean;
            PERFORM set_config('lock_timeout', lock_timeout, true), set_config('couplet.holds_rows', 'on', true);
            RETURN reports;
        EXCEPTION
            WHEN SQLSTATE 'CP005' THEN
                GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
                waits := CASE WHEN couplet.wait_for_row(detail::jsonb) THEN waits + 1 ELSE most_waits END;
            WHEN lock_not_available THEN
                give_up_at := coalesce(give_up_at, started + nullif(lock_timeout::interval, '0'));
                IF clock_timestamp() > give_up_at OR holds_rows AND timeouts >= attempts OR couplet.blocks_migration() THEN
                    RAISE;
                END IF;
                timeouts := timeouts + 1;
                PERFORM couplet.wait_after_timeout(couples, clock_timestamp() - started);
            WHEN SQLSTATE 'CP007' THEN
                GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
                UPDATE couplet.stream_state SET watched_couples = watched_couples || detail::integer[] WHERE id = stream.id RETURNING * INTO stream;
            WHEN SQLSTATE 'CP008' THEN
                options.check_at_once := true;
            WHEN OTHERS OR assert_failure THEN
                GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_CONTEXT;
                -- A first load leaves its checks to the target, and the next attempt names the row at fault.
                IF options.attempt = attempts OR SQLSTATE NOT IN ('40001', '40P01', '23505', '23503', '23P01')
                                                 AND (first_loads = '{}' OR NOT couplet.is_refusal(SQLSTATE, detail)) THEN
                    RAISE;
                END IF;
                first_loads := '{}';
                options.attempt := options.attempt + 1;
        END;
    END LOOP;
END $$;

-- One attempt: for each couple, delta, plan, apply and journal.
CREATE FUNCTION couplet.merge_couples(couples couplet.couple_state[], first_loads integer[], watched couplet.watched_target[], options couplet.merge_options)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    c couplet.couple_state;
    -- A couple whose source may show what earlier couples write finds its delta just before its turn.
    early constant couplet.couple_state[] := ARRAY(
        SELECT x FROM unnest(couples) x
        WHERE options.release OR NOT EXISTS (
            SELECT FROM unnest(couplet.couples_on_target(x, couples)) other WHERE NOT (other.runtime -> 'self_contained')::boolean));
    prepared integer[] := ARRAY(SELECT id FROM unnest(early));
    constraints constant couplet.deferrable_constraints := couplet.find_deferrable_constraints(couples, options);
BEGIN
    PERFORM couplet.defer_constraints(constraints, options);
    PERFORM couplet.prepare_couples(early, first_loads, options);
    options.unwritten := ARRAY(SELECT id FROM unnest(couples));
    FOREACH c IN ARRAY couples LOOP
        watched := couplet.record_indirect_writes(watched, ARRAY[c], couples, options);
        options.unwritten := options.unwritten[2:];
        IF c.id <> ALL (prepared) THEN
            PERFORM couplet.prepare_couples(couplet.couples_on_target(c, couples), first_loads, options);
            prepared := prepared || ARRAY(SELECT id FROM unnest(couplet.couples_on_target(c, couples)));
        END IF;
        options.first_load := c.id = ANY (first_loads);
        PERFORM couplet.write_couple(c, options);
    END LOOP;

    -- The writes may have moved the last children away from a held row.
    watched := couplet.record_indirect_writes(watched, couples, couples, options);
    PERFORM couplet.delete_departures(couples, options, last => true);
    PERFORM couplet.check_deferred_constraints(constraints, options);
    IF couplet.is_listing() THEN
        PERFORM couplet.end_listing('complete');
    END IF;
    PERFORM couplet.record_indirect_writes(watched, NULL, couples, options);

    IF NOT options.release THEN
        FOREACH c IN ARRAY couples LOOP
            PERFORM couplet.check_local_deletes(c, options);
            PERFORM couplet.check_overrides(c, options);
            PERFORM couplet.prune_conflicts(c) WHERE options.full AND couplet.has_conflicts(c.id);
        END LOOP;
    END IF;
END $$;

-- Finds the deltas of some couples, and deletes the rows that can go at once, which frees their unique values.
CREATE FUNCTION couplet.prepare_couples(couples couplet.couple_state[], first_loads integer[], options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    c couplet.couple_state;
    checked text[] := '{}';
BEGIN
    FOREACH c IN ARRAY couples LOOP
        options.first_load := c.id = ANY (first_loads);
        options.duplicates_checked := coalesce(c.runtime ->> 'rows' = ANY (checked), false);
        PERFORM couplet.guard_source(c, options) WHERE NOT options.release;
        PERFORM couplet.find_delta(c, options);
        IF NOT options.first_load THEN
            checked := checked || (c.runtime ->> 'rows');
        END IF;
    END LOOP;
    IF NOT options.release THEN
        FOREACH c IN ARRAY couples LOOP
            PERFORM couplet.plan_new_departures(c, options);
        END LOOP;
    END IF;
    PERFORM couplet.delete_departures(couples, options, last => false);
END $$;

-- Plans what to do with each row of a couple's delta, does it, and updates the base.
CREATE FUNCTION couplet.write_couple(c couplet.couple_state, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT options.release THEN -- The rows that were rejected are tried again.
        DELETE FROM couplet.refused_rows WHERE couple_id = c.id;
    END IF;
    PERFORM couplet.run_step(c, 'take_handed_over', options);
    IF options.first_load OR pg_relation_size('pg_temp.couplet_delta_' || c.id) > 0 THEN
        PERFORM couplet.run_step(c, 'plan', options);
        PERFORM couplet.delay_destructive_updates(c, options);
        PERFORM couplet.apply_plan(c, options, departed => false);
        PERFORM couplet.run_step(c, 'update_conflicts', options);
        PERFORM couplet.run_step(c, 'update_base', options);
    END IF;
    -- Writing the row even when nothing changes makes a caller with an outdated snapshot fail.
    UPDATE couplet.couple_state
    SET seen_row = CASE WHEN options.release THEN seen_row ELSE (SELECT last_row FROM couplet.table_state WHERE id = c.table_id) END,
        behind = behind AND options.release, remapped = remapped AND options.release, has_run = has_run OR NOT options.release
    WHERE id = c.id;
END $$;

-- Calls one of a couple's generated functions, if the couple needs that step.
CREATE FUNCTION couplet.run_step(c couplet.couple_state, step text, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF c.runtime -> 'steps' ? step THEN
        EXECUTE format('SELECT couplet.couple_%s_%s($1)', c.id, step) USING options;
    END IF;
END $$;

-- A couple, and those that a row of its could move to. Their deltas are found together, so that such a row keeps its id.
CREATE FUNCTION couplet.couples_on_target(c couplet.couple_state, couples couplet.couple_state[]) RETURNS couplet.couple_state[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT x FROM unnest(couples) x
                 WHERE x.id = c.id OR x.target = c.target AND (x.definition -> 'insert')::boolean AND (c.definition -> 'insert')::boolean)
$$;
