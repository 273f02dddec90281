-- The merge of one stream: its couples' generated functions, called in phases.
--
-- The options are a JSON object in which a key is present or absent:
--   couples        the names of the only couples to run
--   refreshed      this transaction refreshed the stream table; added, removed: and that added or removed rows
--   full, allow_deletes, force, rehandle   as on the command line
--   plan           list the changes, and the guards that trip, in pg_temp.couplet_changes
--   sample         list only so many changes of each step, and name the rows at stake where a guard trips
--   approved       the messages of the guards that are to let this delivery pass
--   sql            the caller is couplet.couple
--   retain         the seconds for which the stream table keeps a row
--   quiet          the delivery was an empty increment
--   audited        a merge has just searched for rows deleted locally, so this one does only if it comes across any
--   files          the first row number of each file, as an array's text, where several were loaded at once
--   dry_run        the transaction will be rolled back
--   release        {handle or handles, column, exclusions}: put the base back instead of merging; scope narrows it
CREATE OR REPLACE FUNCTION couplet.merge(stream integer, options jsonb) RETURNS jsonb
LANGUAGE plpgsql
SET search_path = pg_catalog SET datestyle = 'ISO, YMD' SET intervalstyle = postgres SET extra_float_digits = 1
-- At the default page costs, the planner would read the whole target to find 1% of its rows.
SET seq_page_cost = 0.25 SET random_page_cost = 0.3
SET jit = off SET work_mem = '256MB' SET row_security = off AS $$
DECLARE
    attempts constant integer := 5;
    s couplet.stream_tables;
    c couplet.couple_state;
    chosen couplet.couple_state[] := '{}';
    ids integer[] := '{}';
    reports jsonb;
BEGIN
    SELECT * INTO STRICT s FROM couplet.stream_tables WHERE id = stream;
    PERFORM set_config('search_path', s.search_path, true);
    FOR c IN SELECT * FROM couplet.couple_state WHERE stream_id = stream ORDER BY (runtime -> 'turn')::integer LOOP
        IF coalesce(options -> 'couples' ? c.name, true) THEN
            chosen := chosen || c;
            ids := ids || c.id;
        ELSIF options ?| '{added,removed}' THEN
            IF options ? 'removed' THEN
                PERFORM couplet.call(c.id, 'pin', options);
            END IF;
            UPDATE couplet.couple_state SET behind = true WHERE id = c.id AND NOT behind;
        END IF;
    END LOOP;
    IF ids = '{}' AND (options ? 'couples' OR s.assertions = '{}') THEN
        PERFORM couplet.retain(s, make_interval(secs => (options -> 'retain')::float8), options) WHERE options ? 'retain';
        RETURN NULL;
    END IF;
    PERFORM couplet.require_grants(ids);
    IF EXISTS (SELECT FROM unnest(chosen) WHERE (runtime -> 'sliced')::boolean) THEN
        PERFORM couplet.provide_slices(s, options);
    END IF;

    -- A trigger on a target may run another stream, so the tables that all streams share keep their rows.
    PERFORM couplet.scratch('couplet_tally', $columns$
        couple_id integer, slice text DEFAULT '{}', staged bigint, arrived bigint, departed bigint, doomed bigint, vanished bigint,
        inserted bigint, updated bigint, retired bigint, deleted bigint, adopted bigint, overridden bigint, excluded bigint$columns$, true);
    PERFORM couplet.scratch('couplet_changes', 'couple_id integer, action text, handle text[], reason text, cells text[]', true);
    DELETE FROM pg_temp.couplet_tally WHERE couple_id = ANY (ids);

    FOR attempt IN 1..attempts LOOP
        BEGIN
            PERFORM couplet.merge_once(s, chosen, options);
            EXIT;
        EXCEPTION WHEN serialization_failure OR deadlock_detected OR unique_violation OR foreign_key_violation THEN
            IF attempt = attempts THEN
                RAISE;
            END IF;
            -- The application got in between. The next attempt sees what it did, and locks before it writes.
            options := options || jsonb_build_object('careful', attempt);
        END;
    END LOOP;
    reports := couplet.conclude(s, chosen, options);
    PERFORM couplet.retain(s, make_interval(secs => (options -> 'retain')::float8), options) WHERE options ? 'retain' AND NOT options ? 'release';
    RETURN reports;
END $$;

CREATE OR REPLACE FUNCTION couplet.merge_once(s couplet.stream_tables, chosen couplet.couple_state[], options jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    c couplet.couple_state;
    -- A couple that has no rows yet has none to delete early.
    early constant couplet.couple_state[] := ARRAY(
        SELECT x FROM unnest(chosen) x
        WHERE options ? 'release' OR NOT (x.seen_row = 0 AND (x.layout -> 'derived')::boolean AND NOT couplet.knows_rows(x.id))
          AND NOT EXISTS (SELECT FROM unnest(couplet.rivals(x, chosen)) r WHERE NOT (r.runtime -> 'self_contained')::boolean));
    prepared integer[] := ARRAY(SELECT id FROM unnest(early));
    filled boolean;
    unwritten integer[] := ARRAY(SELECT id FROM unnest(chosen));
    staged integer[] := '{}';
    constraints constant couplet.deferrals := couplet.deferrable(ARRAY(SELECT target FROM unnest(chosen)));
BEGIN
    IF constraints.all_names IS NOT NULL THEN
        EXECUTE format('SET CONSTRAINTS %s DEFERRED', constraints.all_names);
    END IF;

    -- Rows may be written before their turn only where no couple's source can show them.
    IF NOT options ?| '{plan,full,careful}' AND NOT EXISTS (SELECT FROM unnest(chosen) WHERE NOT (runtime -> 'self_contained')::boolean) THEN
        options := options || '{"sweep": true}';
    END IF;
    -- Rows that nothing refers to go first, so that their unique values are free.
    staged := couplet.prepare_writes(early, options);

    FOREACH c IN ARRAY chosen LOOP
        unwritten := unwritten[2:];
        IF NOT c.id = ANY (prepared) THEN -- Its source may show what earlier couples wrote.
            filled := false;
            IF c.seen_row = 0 AND (c.layout -> 'derived')::boolean AND NOT options ?| '{plan,full,careful}' THEN
                EXECUTE format('SELECT couplet.couple_%s_fill($1)', c.id) INTO filled USING options;
            END IF;
            IF NOT filled THEN
                staged := staged || couplet.prepare_writes(couplet.rivals(c, chosen), options);
                prepared := prepared || ARRAY(SELECT id FROM unnest(couplet.rivals(c, chosen)));
            END IF;
        END IF;
        EXECUTE format('SELECT couplet.couple_%s_write($1, $2)', c.id)
        USING options || jsonb_build_object('unwritten', unwritten), coalesce(c.id = ANY (staged), false);
        -- Writing the row even when nothing changes makes a caller with an outdated snapshot fail.
        UPDATE couplet.couple_state
        SET seen_row = CASE WHEN options ? 'release' THEN seen_row ELSE s.last_row END,
            behind = behind AND options ? 'release', remapped = remapped AND options ? 'release'
        WHERE id = c.id;
    END LOOP;

    IF NOT options ? 'release' THEN
        FOREACH c IN ARRAY chosen LOOP
            IF couplet.knows_rows(c.id) THEN
                PERFORM couplet.call(c.id, 'audit', options)
                WHERE NOT options ? 'audited' OR EXISTS (SELECT FROM pg_temp.couplet_tally WHERE couple_id = c.id AND vanished > 0);
                PERFORM couplet.guard_exclusions(c.id, options);
            END IF;
        END LOOP;
    END IF;
    PERFORM couplet.delete_departed(chosen, options || '{"last": true}');

    IF constraints.all_names IS NOT NULL THEN
        EXECUTE format('SET CONSTRAINTS %s IMMEDIATE', constraints.all_names);
    END IF;
    IF constraints.deferred_names IS NOT NULL THEN
        EXECUTE format('SET CONSTRAINTS %s DEFERRED', constraints.deferred_names);
    END IF;
END $$;

-- A couple, and those that a row of its could move to. They are staged together, so that such a row keeps its id.
CREATE OR REPLACE FUNCTION couplet.rivals(c couplet.couple_state, chosen couplet.couple_state[]) RETURNS couplet.couple_state[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT x FROM unnest(chosen) x
                 WHERE x.id = c.id OR x.target = c.target AND (x.definition -> 'insert')::boolean AND (c.definition -> 'insert')::boolean)
$$;

-- Stages some couples and deletes what they can. Returns the ids of those that have rows to write.
CREATE OR REPLACE FUNCTION couplet.prepare_writes(couples couplet.couple_state[], options jsonb) RETURNS integer[]
LANGUAGE plpgsql AS $$
DECLARE
    c couplet.couple_state;
    staged integer[] := '{}';
    checked text[] := '{}';
BEGIN
    FOREACH c IN ARRAY couples LOOP
        -- The search for duplicate handles reads the whole stream table, so couples that agree in their rows share one.
        staged := staged || couplet.stage(c, CASE WHEN c.runtime ->> 'rows' = ANY (checked) THEN options || '{"no_twins": true}' ELSE options END);
        checked := checked || (c.runtime ->> 'rows');
    END LOOP;
    FOREACH c IN ARRAY couples LOOP
        CONTINUE WHEN options ? 'release';
        PERFORM couplet.call(c.id, 'depart', options);
    END LOOP;
    PERFORM couplet.delete_departed(couples, options);
    RETURN staged;
END $$;

CREATE OR REPLACE FUNCTION couplet.knows_rows(couple integer) RETURNS boolean
LANGUAGE sql STABLE AS $$ SELECT EXISTS (SELECT FROM couplet.slice_state WHERE couple_id = couple) $$;

-- Stages a couple, and returns its id if it has rows to write.
CREATE OR REPLACE FUNCTION couplet.stage(c couplet.couple_state, options jsonb) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    staged boolean;
BEGIN
    IF options ? 'release' THEN
        EXECUTE format('SELECT couplet.couple_%s_release($1)', c.id) INTO staged USING options;
        IF NOT staged AND options #> '{release,handle}' IS NOT NULL THEN
            PERFORM couplet.fail(c.id, format('upstream has never had a row with the handle %s', options #>> '{release,handle}'),
                                 'couplet overrides lists what can be released');
        END IF;
    ELSE
        BEGIN
            EXECUTE format('SELECT couplet.couple_%s_stage($1)', c.id) INTO staged USING options;
        EXCEPTION WHEN data_exception OR check_violation OR not_null_violation OR raise_exception THEN
            PERFORM couplet.blame_source(c);
            RAISE;
        END;
    END IF;
    RETURN CASE WHEN staged THEN c.id END;
END $$;

CREATE OR REPLACE FUNCTION couplet.call(couple integer, step text, options jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT couplet.couple_%s_%s($1)', couple, step) USING options;
END $$;

-- The deferrable constraints of some tables, and those of them that start out deferred.
CREATE OR REPLACE FUNCTION couplet.deferrable(tables regclass[]) RETURNS couplet.deferrals
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT ROW(string_agg(name, ', '), string_agg(name, ', ') FILTER (WHERE condeferred))::couplet.deferrals
        FROM pg_constraint, format('%s.%I', connamespace::regnamespace, conname) name
        WHERE conrelid = ANY (tables) AND condeferrable AND contype <> 't');
END $$;
