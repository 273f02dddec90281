-- Errors have the code CP001; CP002 is a guard's, CP003 is for functions that need regenerating, and CP004 for a fault of the database.
-- Their detail is JSON that lets the program add the file's lines.
CREATE OR REPLACE FUNCTION couplet.fail(
    couple integer, message text, hint text, source_rows text[] DEFAULT NULL, target_column text DEFAULT NULL, code text DEFAULT 'CP001') RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    place constant jsonb := jsonb_strip_nulls(jsonb_build_object(
        'rows', nullif(array_remove(source_rows, NULL), '{}'),
        'column', (SELECT i ->> 'from' FROM couplet.couple_state, jsonb_array_elements(runtime -> 'inputs') i
                   WHERE id = couple AND i ->> 'column' = target_column AND i ? 'from' LIMIT 1)));
BEGIN
    message := couplet.prefix(couple) || message;
    IF place ? 'rows' AND hint IS NOT NULL THEN
        RAISE USING ERRCODE = code, MESSAGE = message, HINT = hint, DETAIL = place;
    ELSIF place ? 'rows' THEN
        RAISE USING ERRCODE = code, MESSAGE = message, DETAIL = place;
    END IF;
    RAISE USING ERRCODE = code, MESSAGE = message, HINT = coalesce(hint, 'correct the source row');
END $$;

CREATE OR REPLACE FUNCTION couplet.prefix(couple integer) RETURNS text
LANGUAGE sql STABLE AS $$ SELECT coalesce((SELECT 'couple ' || name || ': ' FROM couplet.couple_state WHERE id = couple), '') $$;

CREATE OR REPLACE FUNCTION couplet.show_value(value text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT coalesce(to_json(CASE WHEN length(value) > 100 THEN left(value, 100) || '...' ELSE value END)::text, 'NULL')
$$;

CREATE OR REPLACE FUNCTION couplet.show(names text[], cells text[]) RETURNS text
LANGUAGE sql STABLE AS $$ SELECT string_agg(name || ' = ' || couplet.show_value(cell), ', ') FROM unnest(names, cells) x (name, cell) $$;

CREATE OR REPLACE FUNCTION couplet.refuse_handle(couple integer, handle text, has_null boolean, copies bigint, source_rows text[]) RETURNS void
LANGUAGE sql AS $$
    SELECT CASE
        WHEN has_null THEN couplet.fail(couple, format('a row has NULL in its handle (%s)', handle),
            'give the row a handle, or leave such rows out with where', source_rows[1:1])
        WHEN definition ? 'distinct' THEN couplet.fail(couple, format('%s different rows have the handle %s', copies, handle),
            'correct the delivery, or add the columns that tell such rows apart to the handle', source_rows)
        ELSE couplet.fail(couple, format('duplicate handle: %s rows have %s', copies, handle),
            'correct the delivery, add to the handle or, if equal rows should count once, set distinct: true', source_rows) END
    FROM couplet.couple_state WHERE id = couple
$$;

CREATE OR REPLACE FUNCTION couplet.refuse_twins(couple integer, handle text, copies bigint) RETURNS void
LANGUAGE sql AS $$
    SELECT couplet.fail(couple, format('duplicate handle in the target: %s rows of %s have %s', copies, target, handle),
                        'delete or change all but one of them; a unique index on the handle keeps this from happening', code => 'CP004')
    FROM couplet.couple_state WHERE id = couple
$$;

CREATE OR REPLACE FUNCTION couplet.refuse_key(
    couple integer, target_column text, parent regclass, key text, how_many text, source_row text, may_wait boolean DEFAULT false) RETURNS void
LANGUAGE sql AS $$
    SELECT couplet.fail(couple, format('%s of %s has %s, so %s is %s', how_many, parent, key, to_json(target_column),
                                       CASE how_many WHEN 'no row' THEN 'unresolved' ELSE 'ambiguous' END),
        CASE WHEN may_wait THEN 'add that row, correct the delivery, or let such rows wait with unresolved: wait'
             WHEN how_many = 'no row' THEN 'add that row, or correct the delivery'
             ELSE 'make the key unique, or add columns to by' END, ARRAY[source_row], target_column)
$$;

CREATE OR REPLACE FUNCTION couplet.refuse_clash(couple integer, index_name text, kind text, value text, handles text[], source_rows text[]) RETURNS void
LANGUAGE sql AS $$
    SELECT CASE kind
        WHEN 'passes' THEN couplet.fail(couple,
            format('the value %s passes from the row with %s to the row with %s, and the unique constraint %s is checked row by row',
                   couplet.show_value(value), other, one, index_name),
            'make it a UNIQUE constraint that is DEFERRABLE, so that it is checked once all rows are written', source_rows)
        ELSE couplet.fail(couple,
            format('upstream gives the row with %s and the row with %s the same value, %s, which the unique constraint %s forbids',
                   one, other, couplet.show_value(value), index_name),
            'correct the delivery', source_rows) END
    FROM couplet.couple_state, LATERAL (SELECT ARRAY(SELECT jsonb_array_elements_text(definition -> 'handle')) AS names) h,
         couplet.show(h.names, handles[1]::text[]) one, couplet.show(h.names, handles[2]::text[]) other
    WHERE id = couple
$$;

CREATE OR REPLACE FUNCTION couplet.refuse_lost_row(couple integer, handle text, source_row text) RETURNS void
LANGUAGE sql AS $$
    SELECT couplet.fail(couple, format('the row with %s is not in %s after it was written: a trigger changed its handle or dropped it', handle, target),
                        'give the handle as the trigger would store it, with {sql: ...}, or leave such rows out with where', ARRAY[source_row])
    FROM couplet.couple_state WHERE id = couple
$$;

-- Refuses text that PostgreSQL would turn into a date by guessing, or by looking at the clock.
CREATE OR REPLACE FUNCTION couplet.unambiguous(value text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    IF value !~* '^\s*(\d{4}|-?infinity)' AND NOT (value ~ '\m\d{4}\M' AND value ~* '(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)') THEN
        RAISE invalid_datetime_format USING
            MESSAGE = 'it is not a date that can be read in only one way',
            HINT = 'give the column a type and a format under columns, or convert it with {sql: to_date(...)}';
    END IF;
    RETURN value;
END $$;
