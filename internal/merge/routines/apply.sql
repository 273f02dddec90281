-- Runs the INSERT and the UPDATE in a couple's generated function apply. With delete.sql, this is the only code that writes targets.

-- Carries out pg_temp.couplet_plan_<id>, and records it.
CREATE FUNCTION couplet.apply_and_journal(c couplet.couple_state, options couplet.merge_options, counts couplet.plan_counts) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF c.runtime -> 'steps' ? 'apply_in_turns' THEN
        PERFORM couplet.run_step(c, 'apply_in_turns', options);
    ELSE
        PERFORM couplet.apply(c.id, options, 0, counts.updated, counts.inserted);
    END IF;
    PERFORM couplet.journal_plan(c, options, counts);
END $$;

-- Writes one turn of a couple's plan, and names the row at fault if the target refuses it.
CREATE FUNCTION couplet.apply(couple integer, options couplet.merge_options, turn integer, updates bigint, inserts bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    updated bigint;
BEGIN
    IF updates + inserts = 0 THEN
        RETURN;
    END IF;
    EXECUTE format('SELECT couplet.couple_%s_apply($1, $2, $3, $4, NULL, NULL)', couple) INTO updated USING options, turn, updates, inserts;
    IF updated < updates AND options.attempt = 1 THEN
        RAISE serialization_failure USING MESSAGE = 'a row changed after the run had planned it';
    END IF;
EXCEPTION WHEN data_exception OR integrity_constraint_violation OR plpgsql_error OR program_limit_exceeded THEN
    -- These two can be the application's doing, which further attempts take into account.
    IF NOT (options.first_load OR SQLSTATE IN ('23505', '23503') AND options.attempt < 4) THEN
        PERFORM couplet.find_refused_row(couple, options, turn, updates, inserts, SQLSTATE);
    END IF;
    RAISE;
END $$;
