-- A stream's assert queries must hold after the writes.

CREATE FUNCTION couplet.assertions_to_check(stream couplet.stream_state, options couplet.merge_options) RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$ SELECT CASE WHEN options.force OR options.release THEN '{}' ELSE stream.assertions END $$;

CREATE FUNCTION couplet.assertion_query(assertion text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format(CASE WHEN assertion ~* '^\s*(select|with|values|table)\M' THEN 'SELECT bool_and(holds IS TRUE) FROM (%s) a (holds)' ELSE 'SELECT (%s)' END, assertion)
$$;

-- Takes the locks on the tables that the queries name, so that the run meets a migration of those before it holds any row.
CREATE FUNCTION couplet.lock_asserted_tables(stream couplet.stream_state, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    assertion text;
BEGIN
    FOREACH assertion IN ARRAY couplet.assertions_to_check(stream, options) LOOP
        EXECUTE couplet.assertion_query(assertion) || ' LIMIT 0';
    END LOOP;
END $$;

CREATE FUNCTION couplet.check_assertions(stream couplet.stream_state, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    assertion text;
    holds boolean;
BEGIN
    FOREACH assertion IN ARRAY couplet.assertions_to_check(stream, options) LOOP
        EXECUTE couplet.assertion_query(assertion) INTO holds;
        IF holds IS NOT TRUE THEN
            PERFORM couplet.raise_guard(NULL, options, 'assert', assertion, format('this assert does not hold: %s', assertion),
                                        'correct the delivery or, if it is right, ' || couplet.with_flag(options, 'force'));
        END IF;
    END LOOP;
END $$;
