-- Runs exclude each other by advisory locks, which end with the transaction and block no reader or writer of a table.
-- A run takes its stream's lock, then those of its tables in the order of their oids.

CREATE FUNCTION couplet.lock_table(rel regclass, writing boolean) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF writing THEN
        PERFORM pg_advisory_xact_lock(1668249970, rel::oid::integer);
    ELSE
        PERFORM pg_advisory_xact_lock_shared(1668249970, rel::oid::integer);
    END IF;
END $$;

-- The tables are those that the stream's couples had at their last run, and any more that are named.
CREATE FUNCTION couplet.lock_stream(stream text, targets text[] DEFAULT '{}', parents text[] DEFAULT '{}') RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    t record;
BEGIN
    PERFORM pg_advisory_xact_lock(1668249969, hashtext(stream));
    FOR t IN
        WITH couple AS (SELECT c.* FROM couplet.couple_state c JOIN couplet.stream_state s ON s.id = c.stream_id WHERE s.name = stream)
        SELECT rel, bool_or(writing) AS writing FROM (
            SELECT target, true FROM couple
            UNION ALL SELECT to_regclass(unnest(targets)), true
            UNION ALL SELECT to_regclass(l ->> 'parent'), false FROM couple, jsonb_array_elements(runtime -> 'lookups') l
            UNION ALL SELECT to_regclass(unnest(parents)), false) x (rel, writing)
        WHERE rel IS NOT NULL GROUP BY rel ORDER BY rel
    LOOP
        PERFORM couplet.lock_table(t.rel, t.writing);
    END LOOP;
END $$;

CREATE FUNCTION couplet.is_running(stream text) RETURNS boolean
LANGUAGE sql AS $$
    SELECT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND granted AND classid = 1668249969 AND objid = hashtext(stream)::oid
                   AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
$$;

-- Keeps a run whose client has died, or been cut off, from holding its locks for more than about half a minute.
CREATE FUNCTION couplet.watch_client() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('tcp_keepalives_idle', '10', true), set_config('tcp_keepalives_interval', '5', true),
            set_config('tcp_keepalives_count', '4', true), set_config('tcp_user_timeout', '30s', true);
    BEGIN
        PERFORM set_config('client_connection_check_interval', '2s', true);
    EXCEPTION WHEN invalid_parameter_value THEN -- A server on Windows lacks it.
        NULL;
    END;
END $$;
