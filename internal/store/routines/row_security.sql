-- A row that a policy hides would look deleted, or would not hold the row that it refers to. So Couplet works with row_security off,
-- under which the server refuses any table with a policy for the role. Where a policy lets the role see all rows it must be on,
-- and these functions refuse the other tables instead.

-- Whether the policies of a table can keep some of its rows from a SELECT, UPDATE or DELETE of the current role.
CREATE FUNCTION couplet.may_hide_rows(rel regclass, command text) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT row_security_active(rel) THEN
        RETURN false;
    END IF;
    RETURN (
        SELECT (bool_or(polpermissive AND always) AND bool_and(polpermissive OR always)) IS NOT TRUE
        -- Given the table, pg_get_expr would wait for a lock on it.
        FROM pg_policy, LATERAL (SELECT CASE WHEN starts_with(polqual::text, '{CONST') THEN pg_get_expr(polqual, 0) = 'true' ELSE false END) condition (always)
        WHERE polrelid = rel AND polqual IS NOT NULL AND polcmd::text IN ('*', CASE command WHEN 'SELECT' THEN 'r' WHEN 'UPDATE' THEN 'w' ELSE 'd' END)
          AND EXISTS (SELECT FROM unnest(polroles) role WHERE CASE role WHEN 0 THEN true ELSE pg_has_role(role, 'USAGE') END));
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
    hiding text[] := ARRAY(
        SELECT member::regclass::text FROM unnest(needed), unnest(couplet.table_and_descendants(rel)) member
        WHERE privilege <> 'INSERT' AND NOT is_sequence AND couplet.may_hide_rows(member, privilege));
BEGIN
    IF current_setting('row_security')::boolean THEN
        hiding := hiding || ARRAY(
            SELECT relation::regclass::text FROM pg_locks, unnest('{SELECT,UPDATE,DELETE}'::text[]) command
            WHERE CASE WHEN pid IS DISTINCT FROM pg_backend_pid() OR NOT couplet.may_hide_rows(relation, command) THEN false
                       WHEN mode = 'AccessShareLock' THEN command = 'SELECT' AND has_any_column_privilege(relation, 'SELECT')
                       ELSE mode = 'RowExclusiveLock' AND relation IN (SELECT couplet.relation_of(t) FROM couplet.table_state t) END);
    END IF;
    IF hiding <> '{}' THEN
        PERFORM couplet.fail(NULL,
            format('row-level security can hide rows of %s from the role %I, and a hidden row would count as deleted',
                   (SELECT string_agg(DISTINCT name, ', ') FROM unnest(hiding) name), current_user),
            format('have the owner run: %s and keep restrictive policies from applying to the role; or give it BYPASSRLS',
                   (SELECT string_agg(DISTINCT format('CREATE POLICY couplet ON %s TO %I USING (true);', name, current_user), ' ') FROM unnest(hiding) name)),
            'CP004');
    END IF;
END $$;
