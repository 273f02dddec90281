-- The SQLSTATE is CP001 for bad data or a bad call, CP002 for a guard, CP003 for generated functions that are out of date,
-- and CP004 for a fault of the database. The merge raises and catches CP005 to CP009 itself.
CREATE FUNCTION couplet.fail(couple integer, message text, hint text, state text DEFAULT 'CP001') RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    RAISE USING ERRCODE = state, MESSAGE = couplet.prefix(couple) || message, HINT = hint;
END $$;

-- Refuses the delivery. The detail is JSON with a code of package failure, and with what the program needs to name the lines.
-- The first of source_rows is the bad one. In a listing, which bad_rows.sql describes, this returns.
CREATE FUNCTION couplet.refuse(
    couple integer, code text, message text, hint text, source_rows text[], target_column text DEFAULT NULL, constraint_name text DEFAULT NULL) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = couple);
    detail constant jsonb := jsonb_strip_nulls(jsonb_build_object(
        'code', code, 'table', c.table_id, 'rows', nullif(array_remove(source_rows, NULL), '{}'),
        'column', (SELECT input ->> 'from' FROM jsonb_array_elements(c.runtime -> 'inputs') input
                   WHERE input ->> 'column' = target_column AND input ? 'from' LIMIT 1)));
BEGIN
    message := couplet.prefix(couple) || message;
    hint := coalesce(hint, CASE WHEN NOT detail ? 'rows' THEN 'correct the source row' END);
    IF couplet.is_listing() THEN
        PERFORM couplet.add_bad_row(couple, detail || jsonb_build_object('message', left(message, 1000), 'hint', left(hint, 1000), 'constraint', constraint_name));
        RETURN;
    ELSIF hint IS NULL THEN
        RAISE USING ERRCODE = 'CP001', MESSAGE = message, DETAIL = detail;
    END IF;
    RAISE USING ERRCODE = 'CP001', MESSAGE = message, DETAIL = detail, HINT = hint;
END $$;

CREATE FUNCTION couplet.prefix(couple integer) RETURNS text
LANGUAGE sql STABLE AS $$ SELECT coalesce((SELECT 'couple ' || name || ': ' FROM couplet.couple_state WHERE id = couple), '') $$;

CREATE FUNCTION couplet.show_value(value text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT coalesce(to_json(CASE WHEN length(value) > 100 THEN left(value, 100) || '...' ELSE value END)::text, 'NULL')
$$;

CREATE FUNCTION couplet.show(names text[], cells text[]) RETURNS text
LANGUAGE sql STABLE AS $$ SELECT string_agg(name || ' = ' || couplet.show_value(cell), ', ') FROM unnest(names, cells) x (name, cell) $$;

CREATE FUNCTION couplet.refuse_handle(couple integer, handle text, has_null boolean, copies bigint, source_rows text[]) RETURNS void
LANGUAGE sql AS $$
    SELECT CASE
        WHEN has_null THEN couplet.refuse(couple, 'null_handle', format('a row has NULL in its handle (%s)', handle),
            'give the row a handle, or leave such rows out with where', source_rows[1:1])
        WHEN definition ? 'distinct' THEN couplet.refuse(couple, 'duplicate_handle', format('%s different rows have the handle %s', copies, handle),
            'correct the delivery, or add the columns that tell such rows apart to the handle', source_rows)
        ELSE couplet.refuse(couple, 'duplicate_handle', format('duplicate handle: %s rows have %s', copies, handle),
            'correct the delivery, add to the handle or, if equal rows should count once, set distinct: true', source_rows) END
    FROM couplet.couple_state WHERE id = couple
$$;

CREATE FUNCTION couplet.refuse_target_duplicates(couple integer, handle text, copies bigint) RETURNS void
LANGUAGE sql AS $$
    SELECT couplet.fail(couple, format('duplicate handle in the target: %s rows of %s have %s', copies, target, handle),
                        'delete or change all but one of them; a unique index on the handle keeps this from happening', 'CP004')
    FROM couplet.couple_state WHERE id = couple
$$;

CREATE FUNCTION couplet.refuse_ambiguous_key(couple integer, target_column text, parent regclass, key text, source_row text) RETURNS void
LANGUAGE sql AS $$
    SELECT couplet.refuse(couple, 'unresolved_lookup', format('more than one row of %s has %s, so %s is ambiguous', parent, key, to_json(target_column)),
                          'make the key unique, or add columns to by', ARRAY[source_row], target_column)
$$;

-- The kind is passes if rows swap their values, and twice if upstream gives it to both.
CREATE FUNCTION couplet.refuse_clash(couple integer, index_name text, kind text, value text, handles text[], source_rows text[]) RETURNS void
LANGUAGE sql AS $$
    SELECT CASE kind
        WHEN 'passes' THEN couplet.refuse(couple, 'refused_row',
            format('the value %s passes from the row with %s to the row with %s in a swap, and the constraint %s is checked row by row',
                   couplet.show_value(value), other, one, index_name),
            'make it a constraint that is DEFERRABLE, so that it is checked once all rows are written', source_rows, NULL, index_name)
        ELSE couplet.refuse(couple, 'refused_row',
            format('upstream gives the row with %s and the row with %s values that collide, %s, which the constraint %s forbids',
                   one, other, couplet.show_value(value), index_name),
            'correct the delivery', source_rows, NULL, index_name) END
    FROM couplet.couple_state, LATERAL (SELECT ARRAY(SELECT jsonb_array_elements_text(definition -> 'handle')) AS names) handle,
         couplet.show(handle.names, handles[1]::text[]) one, couplet.show(handle.names, handles[2]::text[]) other
    WHERE id = couple
$$;

CREATE FUNCTION couplet.refuse_lost_row(couple integer, handle text, source_row text) RETURNS void
LANGUAGE sql AS $$
    SELECT couplet.refuse(couple, 'refused_row',
        format('the row with %s is not in %s after it was written: a trigger changed its handle or deleted it', handle, target),
        'give the handle as the trigger would store it, with {sql: ...}, or leave such rows out with where', ARRAY[source_row])
    FROM couplet.couple_state WHERE id = couple
$$;

-- Refuses text that PostgreSQL would turn into a date by guessing, or by looking at the clock. Indexes on stream tables use it.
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
