-- Runs the INSERT and the UPDATE in a couple's generated function apply. With delete.sql, this is the only code that writes targets.

-- Carries out pg_temp.couplet_plan_<id>, and records it. With departed, it is the plan of missing.set.
-- If the target refuses some rows, the writes are rolled back, and made again without those.
CREATE FUNCTION couplet.apply_plan(c couplet.couple_state, options couplet.merge_options, departed boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    counts couplet.plan_counts := ROW(0, 0, 0, 0, 0);
    refusals text;
BEGIN
    options.most_refusals := 100;
    LOOP
        PERFORM couplet.run_step(c, 'check_plan', options) WHERE NOT departed;
        BEGIN
            IF departed THEN
                counts.updated := couplet.count_marked(c);
            ELSE
                counts := couplet.count_plan(c, options);
                PERFORM couplet.guard_writes(c, options);
                PERFORM couplet.announce_cleared_references(c);
            END IF;
            PERFORM couplet.note_local_cells(c);
            IF c.runtime -> 'steps' ? 'apply_in_turns' AND NOT departed THEN
                PERFORM couplet.run_step(c, 'apply_in_turns', options);
            ELSE
                PERFORM couplet.apply(c.id, options, 0, counts.updated, counts.inserted);
            END IF;
            EXIT;
        EXCEPTION WHEN SQLSTATE 'CP006' THEN
            GET STACKED DIAGNOSTICS refusals = PG_EXCEPTION_DETAIL;
        END;
        PERFORM couplet.set_aside(c, options, refusals::jsonb, departed);
        options.most_refusals := least(options.most_refusals * 10, 100000);
    END LOOP;
    PERFORM couplet.remember_written_cells(c, options);
    PERFORM couplet.journal_plan(c, options, counts);
END $$;

-- Writes one turn of a couple's plan. It raises CP006 with the rows that the target refuses or does not take.
CREATE FUNCTION couplet.apply(couple integer, options couplet.merge_options, turn integer, updates bigint, inserts bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    written bigint;
    context text;
BEGIN
    IF updates + inserts = 0 THEN
        RETURN;
    END IF;
    BEGIN
        EXECUTE format('SELECT couplet.couple_%s_apply($1, $2, $3, $4, NULL, NULL)', couple) INTO written USING options, turn, updates, inserts;
    EXCEPTION WHEN OTHERS OR assert_failure THEN
        GET STACKED DIAGNOSTICS context = PG_EXCEPTION_CONTEXT;
        -- These three can be the application's doing, which further attempts take into account.
        IF NOT couplet.is_refusal(SQLSTATE, context) OR options.first_load OR SQLSTATE IN ('23505', '23503', '23P01') AND options.attempt < 3 THEN
            RAISE;
        END IF;
        PERFORM couplet.write_turn_in_parts(couple, options, turn, updates, inserts, SQLSTATE, SQLERRM, context);
        written := updates + inserts;
    END;
    IF written < updates + inserts THEN
        IF options.attempt = 1 THEN
            RAISE serialization_failure USING MESSAGE = 'a row changed, or was locked, after the run had planned it';
        END IF;
        PERFORM couplet.find_skipped_rows(couple, turn, updates + inserts - written);
    END IF;
    INSERT INTO pg_temp.couplet_counts (couple_id, written) SELECT couple, updates WHERE updates > 0;
END $$;
