CREATE TYPE couplet.privilege AS (rel regclass, is_sequence boolean, privilege text);

-- The tables and sequences that some couples use, and how. A superuser needs none.
CREATE FUNCTION couplet.needed_privileges(ids integer[]) RETURNS couplet.privilege[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF current_setting('is_superuser')::boolean AND current_user = session_user THEN
        RETURN '{}';
    END IF;
    RETURN ARRAY(
        SELECT DISTINCT ROW(rel, is_sequence, privilege)::couplet.privilege
        FROM couplet.couple_state c,
             LATERAL (SELECT c.definition ->> 'missing' IN ('delete', 'force') AS deletes) d,
             LATERAL (
                SELECT c.target, false, unnest('{SELECT,UPDATE}'::text[])
                UNION ALL SELECT c.target, false, 'INSERT' WHERE (c.definition -> 'insert')::boolean
                UNION ALL SELECT c.target, false, 'DELETE' WHERE deletes
                UNION ALL SELECT unnest(ARRAY[child, parent]), false, 'SELECT' FROM couplet.references_to(c.target) WHERE deletes
                UNION ALL SELECT rel, false, 'SELECT' FROM couplet.local_columns(c)
                          WHERE (SELECT relhassubclass FROM pg_class WHERE oid = c.target) AND (deletes OR couplet.has_triggers(c.target))
                UNION ALL SELECT unnest(tables), false, 'SELECT' FROM couplet.destructive_updates(c)
                UNION ALL SELECT (c.runtime ->> 'source')::regclass, false, 'SELECT' WHERE c.runtime ->> 'source' LIKE '"%'
                UNION ALL SELECT (l ->> 'parent')::regclass, false, 'SELECT' FROM jsonb_array_elements(c.runtime -> 'lookups') l
                UNION ALL SELECT s::regclass, true, 'USAGE' FROM jsonb_array_elements_text(c.runtime -> 'defaults') s
                UNION ALL SELECT value::regclass, true, unnest('{SELECT,UPDATE}'::text[]) FROM jsonb_each_text(c.runtime -> 'sequences')
             ) needed (rel, is_sequence, privilege)
        WHERE c.id = ANY (ids));
END $$;

-- The GRANT statements for those of some privileges that the current role lacks.
CREATE FUNCTION couplet.missing_grants(needed couplet.privilege[]) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT format('GRANT %s ON %s%s TO %I;', string_agg(DISTINCT privilege, ', '), CASE WHEN is_sequence THEN 'SEQUENCE ' END, rel, current_user)
        FROM unnest(needed)
        WHERE NOT CASE
            WHEN is_sequence THEN has_sequence_privilege(rel, privilege)
            WHEN privilege IN ('INSERT', 'UPDATE') THEN has_any_column_privilege(rel, privilege)
            ELSE has_table_privilege(rel, privilege) END
        GROUP BY rel, is_sequence ORDER BY 1);
END $$;

-- Its caller must have row_security among its settings.
CREATE FUNCTION couplet.require_grants(ids integer[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    needed constant couplet.privilege[] := couplet.needed_privileges(ids);
    missing constant text[] := couplet.missing_grants(needed);
BEGIN
    IF missing <> '{}' THEN
        PERFORM couplet.fail(NULL, format('the role %I lacks privileges that the run needs', current_user),
                             'have the owner run: ' || array_to_string(missing, ' '), 'CP004');
    END IF;
    PERFORM couplet.use_row_security();
    PERFORM couplet.require_all_rows(needed);
END $$;

-- Gives the objects that another role has just made, a superuser for instance, to the owner of the couplet schema.
CREATE FUNCTION couplet.hand_to_owner() RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    home constant oid := 'couplet'::regnamespace;
    owner constant regrole := (SELECT nspowner FROM pg_namespace WHERE oid = home);
    object text;
BEGIN
    PERFORM couplet.protect_subscribers(); -- Every transaction that makes tables comes here before it commits.
    IF owner = quote_ident(current_user)::regrole OR NOT pg_has_role(owner, 'MEMBER') THEN
        RETURN;
    END IF;
    FOREACH object IN ARRAY ARRAY( -- A table cannot be altered while a query that reads it is open.
        SELECT 'TABLE ' || oid::regclass FROM pg_class
        WHERE relowner <> owner AND relkind IN ('r', 'v') AND pg_has_role(relowner, 'USAGE') AND has_schema_privilege(owner, relnamespace, 'CREATE')
          AND (relnamespace = home OR (relnamespace, relname) IN (SELECT to_regnamespace(quote_ident(table_schema)), table_name FROM couplet.table_state WHERE managed))
        UNION ALL SELECT 'FUNCTION ' || oid::regprocedure FROM pg_proc WHERE pronamespace = home AND proowner <> owner AND pg_has_role(proowner, 'USAGE'))
    LOOP
        EXECUTE format('ALTER %s OWNER TO %s', object, owner);
    END LOOP;
END $$;
