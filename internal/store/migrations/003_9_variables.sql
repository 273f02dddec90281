-- The string constants of the assertions that variables gave, as a config.Variables. A couple's are in its definition.
ALTER TABLE couplet.stream_state ADD variables jsonb NOT NULL DEFAULT '{}';

-- Earlier formats do not say which constants those are, so all count until the stream next runs.
CREATE FUNCTION couplet.string_constants(sql text) RETURNS SETOF text
LANGUAGE sql AS $body$
    SELECT replace(coalesce(replace(token[1], E'\\\\', E'\\'), token[2]), '''''', '''')
    FROM regexp_matches(sql, $re$"[^"]*"|\$\$[^$]*\$\$|\m[Ee]'((?:[^'\\]|\\.|'')*)'|'((?:[^']|'')*)'$re$, 'g') token
$body$;

UPDATE couplet.stream_state SET variables = coalesce((
    SELECT jsonb_object_agg(given, '***'::text) FROM unnest(assertions) sql, couplet.string_constants(sql) given WHERE given <> ''), '{}');

UPDATE couplet.couple_state SET definition = definition || jsonb_strip_nulls(jsonb_build_object('variables', (
    SELECT jsonb_object_agg(given, '***'::text) FROM (
        SELECT couplet.string_constants(jsonb_path_query(definition, path) #>> '{}') FROM unnest('{$.**.where, $.**.sql, $.from.query}'::jsonpath[]) path
        UNION SELECT jsonb_path_query(definition, path) #>> '{}' FROM unnest('{$.**.value, $.from.args[*]}'::jsonpath[]) path
    ) constants (given) WHERE given <> '')));

DROP FUNCTION couplet.string_constants;
