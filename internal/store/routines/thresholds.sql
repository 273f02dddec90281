-- Whether a size is above the threshold at which another strategy is faster. It is internal/strategy for SQL:
-- a test gives other thresholds in couplet.thresholds, and reads the choices from couplet.choices.
CREATE FUNCTION couplet.exceeds(name text, size bigint, threshold bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    replaced constant jsonb := nullif(current_setting('couplet.thresholds', true), '');
    exceeded constant boolean := coalesce(size > coalesce((replaced -> name)::bigint, threshold), false);
BEGIN
    IF replaced IS NOT NULL THEN
        PERFORM set_config('couplet.choices',
            (current_setting('couplet.choices')::jsonb || jsonb_build_object('threshold', name, 'exceeded', exceeded))::text, true);
    END IF;
    RETURN exceeded;
END $$;
