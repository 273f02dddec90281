-- Runs a couple's statements on no rows, so that couplet check meets what the schema refuses: a rule, a policy, a missing replica identity.
-- Statement triggers fire, so the caller must roll back.
CREATE FUNCTION couplet.try_statements(couple integer) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog SET timezone = 'UTC' SET row_security = off SET jit = off AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = couple);
    options couplet.merge_options := couplet.default_options();
    child regclass;
BEGIN
    options.attempt := 1;
    options.first_load := false;
    PERFORM couplet.use_settings(c), couplet.use_row_security();
    PERFORM couplet.create_working_tables(ARRAY[c], options), couplet.temp_table('couplet_delta_' || c.id, c.runtime ->> 'delta_columns');
    EXECUTE format('SELECT FROM couplet.couple_%s_upstream() LIMIT 0', c.id);
    PERFORM couplet.run_step(c, 'plan', options);
    EXECUTE format('SELECT couplet.couple_%s_apply($1, 0, 1, 1, NULL, NULL)', c.id) USING options;
    IF c.definition ->> 'missing' IN ('delete', 'force') THEN
        EXECUTE format('DELETE FROM %s WHERE false RETURNING tableoid', c.target);
        FOR child IN SELECT reference.child FROM couplet.references_to(c.target) reference LOOP
            EXECUTE format('SELECT FROM %s LIMIT 0', child);
        END LOOP;
    END IF;
    PERFORM couplet.require_all_rows('{}');
END $$;
