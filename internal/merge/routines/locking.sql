-- A run never waits for a row while it holds others, since that could make an application's transaction lose a deadlock.
-- It locks with SKIP LOCKED. To wait, it rolls its attempt back, which frees its rows, and couplet.merge calls the functions at the end.

-- Locks the rows of a couple's target that match some rows of a list. Both conditions call a row of the list listed.
-- Returns the ctids of those whose row another transaction holds, unless the run can wait for that transaction.
CREATE FUNCTION couplet.lock_rows(options couplet.merge_options, target regclass, list regclass, among text, matches text, strength text)
RETURNS tid[] LANGUAGE plpgsql AS $$
DECLARE
    busy tid[];
    held jsonb;
BEGIN
    FOR try IN 1..10 LOOP
        EXECUTE format($sql$
            WITH locked AS MATERIALIZED (SELECT listed.ctid FROM %1$s listed JOIN %2$s target ON %4$s WHERE %3$s FOR %5$s OF target SKIP LOCKED)
            SELECT array_agg(listed.ctid), jsonb_agg(jsonb_build_object('table', target.tableoid, 'row', target.ctid)) -> 0
            FROM %1$s listed JOIN %2$s target ON %4$s
            WHERE listed.ctid = ANY (ARRAY(SELECT ctid FROM %1$s listed WHERE %3$s EXCEPT TABLE locked))$sql$,
            list, target, CASE WHEN busy IS NULL THEN among ELSE 'listed.ctid = ANY ($1)' END, matches, strength)
        INTO busy, held USING busy;
        IF busy IS NULL THEN
            RETURN '{}';
        END IF;
        PERFORM pg_sleep(0.01); -- Most transactions end within the tenth of a second that the tries take.
    END LOOP;
    -- A transaction that waits for this run may be the holder, and would only be replaced by another such.
    IF options.may_wait AND NOT EXISTS (SELECT FROM couplet.blocked_sessions()) THEN
        RAISE USING ERRCODE = 'CP005', MESSAGE = 'another transaction holds a row', DETAIL = held || jsonb_build_object('target', target::oid, 'strength', strength);
    END IF;
    RETURN busy;
END $$;

-- The sessions that wait for this one, other than runs. One that has queued for a row goes on waiting after the attempt is rolled back,
-- since PostgreSQL has it wait for the whole transaction.
CREATE FUNCTION couplet.blocked_sessions() RETURNS SETOF integer
LANGUAGE sql AS $$
    SELECT pid FROM pg_locks WHERE NOT granted AND locktype <> 'advisory' AND pg_backend_pid() = ANY (pg_blocking_pids(pid))
$$;

-- Whether one of them has locked a whole table or sequence. If the run needs that, only its own end can spare the other a deadlock.
CREATE FUNCTION couplet.blocks_migration() RETURNS boolean
LANGUAGE sql AS $$
    SELECT EXISTS (
        SELECT FROM pg_locks JOIN pg_class ON pg_class.oid = relation
        WHERE granted AND locktype = 'relation' AND relpersistence <> 't' AND pid IN (SELECT couplet.blocked_sessions())
          AND mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock'))
$$;

CREATE FUNCTION couplet.locked_elsewhere() RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT 'another transaction had it locked' $$;

-- Locks the rows that a couple's plan updates, and reports whether they are still as they were planned. If so, those that it could not lock wait.
CREATE FUNCTION couplet.lock_plan(couple integer, options couplet.merge_options) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = couple);
    plan constant regclass := 'pg_temp.couplet_plan_' || couple;
    busy constant tid[] := couplet.lock_rows(options, c.target, plan, $sql$listed.action = 'update'$sql$, c.runtime ->> 'locates_listed', c.runtime ->> 'lock_strength');
    unchanged boolean;
BEGIN
    EXECUTE format($sql$UPDATE %s SET action = 'wait', reason = couplet.locked_elsewhere() WHERE ctid = ANY ($1)$sql$, plan) USING busy;
    EXECUTE format($sql$
        SELECT count(*) = count(target.xmin) FROM %s listed LEFT JOIN %s target ON %s AND target.xmin = listed.row_xmin WHERE listed.action = 'update'$sql$,
        plan, c.target, c.runtime ->> 'locates_listed') INTO unchanged;
    RETURN unchanged;
END $$;

-- Waits, for as long as lock_timeout allows, until the row that couplet.lock_rows could not lock is free, and reports whether it is.
-- It keeps no lock on the row.
CREATE FUNCTION couplet.wait_for_row(held jsonb) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT FROM %s WHERE tableoid = $1 AND ctid = $2 FOR %s', (held ->> 'target')::oid::regclass, held ->> 'strength')
    USING (held ->> 'table')::oid, (held ->> 'row')::tid;
    RAISE SQLSTATE 'CP005';
EXCEPTION WHEN SQLSTATE 'CP005' OR lock_not_available THEN
    RETURN SQLSTATE = 'CP005';
END $$;

-- A write can also wait where SKIP LOCKED does not reach: for a unique value, for a parent row, in a trigger.
-- This is the lock_timeout of an attempt that has met so many such waits. It ends them well before a deadlock check.
CREATE FUNCTION couplet.attempt_lock_timeout(timeouts integer) RETURNS interval
LANGUAGE sql STABLE AS $$
    SELECT greatest('1 ms', least(interval '25 ms' * 2 ^ least(timeouts, 10), current_setting('deadlock_timeout')::interval / 2))
$$;

-- Follows such a timeout. It waits for the targets' table locks, and then pauses, since it cannot tell which row was in the way.
CREATE FUNCTION couplet.wait_after_timeout(couples couplet.couple_state[], pause interval) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('LOCK %s IN ROW EXCLUSIVE MODE', (SELECT string_agg(target::text, ', ') FROM unnest(couples)));
    PERFORM pg_sleep_for(least(pause, '10 s'));
EXCEPTION WHEN insufficient_privilege THEN -- The role's grants are on columns.
    PERFORM pg_sleep_for(least(pause, '10 s'));
END $$;
