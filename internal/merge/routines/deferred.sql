-- A merge defers the constraints that it can, so that rows may depend on each other, and checks them before it ends.

-- A target's trigger may fire a deferred trigger of any table. A caller from SQL may have such events of its own, which are left for its commit.
-- SET CONSTRAINTS takes a name for all that have it in the schema, and fails if one of those is not deferrable. Such names are left out.
CREATE FUNCTION couplet.find_deferrable_constraints(couples couplet.couple_state[], options couplet.merge_options) RETURNS couplet.deferrable_constraints
LANGUAGE plpgsql STABLE AS $$
DECLARE
    targets constant oid[] := ARRAY(SELECT target FROM unnest(couples));
    lists couplet.deferrable_constraints;
BEGIN
    SELECT string_agg(name, ', '), string_agg(name, ', ') FILTER (WHERE contype <> 't' AND conrelid = ANY (targets)),
           string_agg(name, ', ') FILTER (WHERE contype IN ('f', 't')), string_agg(name, ', ') FILTER (WHERE condeferred)
    INTO lists FROM pg_constraint own, format('%s.%I', connamespace::regnamespace, conname) name
    WHERE condeferrable AND (conrelid = ANY (targets) OR confrelid = ANY (targets) OR contype = 't' AND NOT options.from_sql)
      AND has_schema_privilege(connamespace, 'USAGE')
      AND NOT EXISTS (SELECT FROM pg_constraint other WHERE (other.conname, other.connamespace) = (own.conname, own.connamespace) AND NOT other.condeferrable);
    RETURN lists;
END $$;

CREATE FUNCTION couplet.set_constraints(names text, mode text) RETURNS void
LANGUAGE plpgsql STRICT AS $$
BEGIN
    EXECUTE format('SET CONSTRAINTS %s %s', names, mode);
END $$;

CREATE FUNCTION couplet.defer_constraints(constraints couplet.deferrable_constraints, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM couplet.set_constraints(constraints.not_triggers, 'DEFERRED');
    PERFORM couplet.set_constraints(constraints.keys_and_triggers, 'IMMEDIATE') WHERE options.check_at_once;
END $$;

-- Deferred triggers fire here too, so that the merge sees what they write.
-- A failure does not say which row is at fault, so it raises CP008 for an attempt that checks each write at once.
CREATE FUNCTION couplet.check_deferred_constraints(constraints couplet.deferrable_constraints, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF constraints.all_names IS NULL THEN
        RETURN;
    END IF;
    BEGIN
        PERFORM couplet.set_constraints(constraints.all_names, 'IMMEDIATE');
    EXCEPTION WHEN foreign_key_violation OR check_violation OR plpgsql_error THEN
        IF options.check_at_once THEN
            RAISE;
        END IF;
        RAISE USING ERRCODE = 'CP008', MESSAGE = SQLERRM;
    END;
    PERFORM couplet.set_constraints(constraints.initially_deferred, 'DEFERRED');
END $$;
