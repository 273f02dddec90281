-- Forgets a stream's runs that are older than its history, but never its last success.
CREATE FUNCTION couplet.prune_history(stream_name text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    cutoff constant timestamptz := now() - make_interval(secs => (SELECT history_seconds FROM couplet.stream_state WHERE name = stream_name));
BEGIN
    IF (SELECT finished_at < cutoff FROM couplet.runs WHERE stream = stream_name ORDER BY id LIMIT 1) THEN
        DELETE FROM couplet.runs WHERE id = ANY (ARRAY(
            SELECT id FROM couplet.runs
            WHERE stream = stream_name
              AND id < coalesce((SELECT id FROM couplet.runs WHERE stream = stream_name AND finished_at >= cutoff ORDER BY id LIMIT 1), (1::bigint << 62))
              AND id IS DISTINCT FROM (SELECT id FROM couplet.runs WHERE stream = stream_name AND status = 'done' AND couplet.follows_upstream(command) ORDER BY id DESC LIMIT 1)
            FOR UPDATE SKIP LOCKED));
    END IF;
END $$;

-- Whether a command brings a stream up to date with upstream. The others are corrections that people make.
CREATE FUNCTION couplet.follows_upstream(command text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT command IN ('run', 'watch', 'sql') $$;
