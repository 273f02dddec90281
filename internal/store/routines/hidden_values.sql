-- What variables gave a couple or an assert is stored in couple_state and stream_state, and in nothing that other roles read.

-- Gives one of a couple's hidden constants, in the type of the last argument. It is IMMUTABLE so that the planner puts the value in its place.
-- That is safe because the functions that call it are replaced whenever the constants are. No index may call it.
CREATE FUNCTION couplet.constant(couple integer, number integer, type anyelement) RETURNS anyelement
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    result ALIAS FOR $0;
BEGIN
    EXECUTE 'SELECT (' || (SELECT layout -> 'hidden' -> 'constants' ->> number FROM couplet.couple_state WHERE id = couple) || ')::' || format_type(pg_typeof(type), -1)
    INTO result;
    RETURN result;
END $$;

-- Puts back what the configuration says in place of the values of a config.Variables. A short value is replaced only as a whole, or in quotes.
CREATE OR REPLACE FUNCTION couplet.mask(message text, variables jsonb) RETURNS text
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    given text;
    written text;
BEGIN
    IF variables ? message THEN
        RETURN variables ->> message;
    END IF;
    FOR given, written IN SELECT * FROM jsonb_each_text(variables) ORDER BY length(key) DESC LOOP
        message := replace(message, quote_literal(given), quote_literal(written));
        IF length(given) >= 8 THEN
            message := replace(message, given, written);
        END IF;
    END LOOP;
    RETURN message;
END $$;

CREATE OR REPLACE FUNCTION couplet.mask(item jsonb, variables jsonb) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN coalesce(CASE jsonb_typeof(item)
        WHEN 'string' THEN to_jsonb(couplet.mask(item #>> '{}', variables))
        WHEN 'array' THEN (SELECT jsonb_agg(couplet.mask(value, variables)) FROM jsonb_array_elements(item))
        WHEN 'object' THEN (SELECT jsonb_object_agg(key, couplet.mask(value, variables)) FROM jsonb_each(item)) END, item);
END $$;

-- Raises an error anew if it shows a value of a stream's variables, and otherwise returns. The context has the text of the failed statement.
CREATE FUNCTION couplet.raise_masked(stream text, state text, message text, detail text, hint text, context text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    error constant jsonb := jsonb_build_array(message, detail, hint, context);
    masked constant jsonb := (
        SELECT couplet.mask(error, s.variables || coalesce(
            (SELECT jsonb_object_agg(key, value) FROM couplet.couple_state, jsonb_each(definition -> 'variables') WHERE stream_id = s.id), '{}'))
        FROM couplet.stream_state s WHERE name = stream);
BEGIN
    IF masked <> error THEN
        RAISE USING ERRCODE = state, MESSAGE = concat_ws(E'\n', masked ->> 0, nullif(masked ->> 1, '')), HINT = masked ->> 2;
    END IF;
END $$;
