-- A row that a policy hides would look deleted, or would not hold the row that it refers to. So Couplet works with row_security off,
-- under which the server refuses any table with a policy for the role. Where a policy lets the role see all rows it must be on,
-- and these functions refuse the other tables instead.

-- Whether the policies of a table can keep some of its rows from a role's SELECT, UPDATE or DELETE, or refuse every INSERT.
CREATE FUNCTION couplet.may_hide_rows(rel regclass, command text, reader name DEFAULT current_user) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT EXISTS (
        SELECT FROM pg_class, pg_roles WHERE pg_class.oid = rel AND relrowsecurity AND rolname = reader AND NOT rolsuper AND NOT rolbypassrls
          AND (relforcerowsecurity OR NOT pg_has_role(reader, relowner, 'USAGE'))
    ) THEN
        RETURN false;
    END IF;
    RETURN (
        SELECT (bool_or(polpermissive AND always) AND bool_and(polpermissive OR always)) IS NOT TRUE
        -- Given the table, pg_get_expr would wait for a lock on it.
        FROM pg_policy, LATERAL (SELECT CASE WHEN command = 'INSERT' THEN true WHEN starts_with(polqual::text, '{CONST') THEN pg_get_expr(polqual, 0) = 'true'
                                             ELSE false END) condition (always)
        WHERE polrelid = rel AND (polqual IS NOT NULL OR command = 'INSERT')
          AND polcmd::text IN ('*', CASE command WHEN 'SELECT' THEN 'r' WHEN 'INSERT' THEN 'a' WHEN 'UPDATE' THEN 'w' ELSE 'd' END)
          AND EXISTS (SELECT FROM unnest(polroles) role WHERE CASE role WHEN 0 THEN true ELSE pg_has_role(reader, role, 'USAGE') END));
END $$;

-- The roles as which the transaction may have read a table: its own, and the owners of the views and SECURITY DEFINER functions that name the table.
CREATE FUNCTION couplet.possible_readers(rel regclass, locked oid[]) RETURNS SETOF name
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT reader FROM (
        SELECT current_user
        UNION SELECT pg_get_userbyid(view.relowner) FROM pg_depend JOIN pg_rewrite ON pg_rewrite.oid = objid JOIN pg_class view ON view.oid = ev_class
        WHERE classid = 'pg_rewrite'::regclass AND refobjid = rel AND view.relkind = 'v' AND view.oid = ANY (locked)
          AND NOT EXISTS (SELECT FROM pg_options_to_table(view.reloptions) WHERE CASE option_name WHEN 'security_invoker' THEN option_value::boolean END)
        UNION SELECT pg_get_userbyid(proowner) FROM pg_proc, pg_class
        WHERE prosecdef AND pg_class.oid = rel AND (
            lower(relname) = ANY (regexp_split_to_array(lower(prosrc), '\W+'))
            OR EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = pg_proc.oid AND refobjid = rel))) readers (reader)
    WHERE has_any_column_privilege(reader, rel, 'SELECT');
END $$;

-- Sets row_security for the rest of the transaction, or of a function that has it among its settings. couplet.require_all_rows must follow the work.
CREATE FUNCTION couplet.use_row_security() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('row_security', EXISTS (
        SELECT FROM pg_policy WHERE starts_with(polqual::text, '{CONST') AND row_security_active(polrelid) AND NOT couplet.may_hide_rows(polrelid, 'SELECT'))::text, true);
END $$;

-- Refuses policies that can hide rows on the tables of some couples, and on the partitions of those.
-- What else a view, a function, a trigger or the load has read shows in the transaction's locks, which also keep the policies as they are.
CREATE FUNCTION couplet.require_all_rows(needed couplet.privilege[]) RETURNS void
LANGUAGE plpgsql STABLE AS $$
DECLARE
    read oid[];
    written oid[];
    hiding record;
BEGIN
    IF current_setting('row_security')::boolean THEN
        SELECT array_agg(relation) FILTER (WHERE mode = 'AccessShareLock'), array_agg(relation) FILTER (WHERE mode = 'RowExclusiveLock')
        INTO read, written FROM pg_locks WHERE pid = pg_backend_pid();
    ELSIF needed = '{}' THEN
        RETURN;
    END IF;
    SELECT reader, string_agg(DISTINCT name, ', ') AS tables, string_agg(DISTINCT format('CREATE POLICY couplet ON %s TO %I USING (true);', name, reader), ' ') AS policies
    INTO hiding FROM (
        SELECT member, privilege, current_user FROM unnest(needed), unnest(couplet.table_and_descendants(rel)) member
        WHERE NOT is_sequence AND (privilege <> 'INSERT' OR member = rel)
        UNION ALL SELECT oid, 'SELECT', couplet.possible_readers(oid, read) FROM pg_class WHERE oid = ANY (read) AND relrowsecurity
        UNION ALL SELECT couplet.relation_of(t), unnest('{SELECT,UPDATE,DELETE}'::text[]), current_user FROM couplet.table_state t WHERE couplet.relation_of(t) = ANY (written)
    ) used (rel, command, reader), format('%s', used.rel::regclass) name
    WHERE couplet.may_hide_rows(used.rel, command, reader) GROUP BY reader ORDER BY reader <> current_user, reader LIMIT 1;
    IF FOUND THEN
        PERFORM couplet.fail(NULL, format('row-level security can hide rows of %s from the role %I, and a hidden row would count as deleted', hiding.tables, hiding.reader),
            format('have the owner run: %s and keep restrictive policies from applying to the role; or give it BYPASSRLS', hiding.policies), 'CP004');
    END IF;
END $$;
