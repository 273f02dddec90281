-- Publishes a run's progress, if any is given, and reports whether the run has been cancelled since it began.
CREATE FUNCTION couplet.note_progress(name text, noted jsonb, seconds_running float8) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
BEGIN
    INSERT INTO couplet.progress SELECT name, now(), noted WHERE noted IS NOT NULL
    ON CONFLICT (stream) DO UPDATE SET noted_at = excluded.noted_at, progress = excluded.progress;
    RETURN EXISTS (SELECT FROM couplet.controls WHERE stream = name AND cancelled_at > now() - make_interval(secs => seconds_running));
END $$;
