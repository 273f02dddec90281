-- Each of these returns its value, or refuses one that the cast which follows would change without an error.
-- They have the rules of the load (internal/load/values), for the values that it does not see. Indexes on stream tables use them.

CREATE OR REPLACE FUNCTION couplet.whole_number(value anyelement) RETURNS anyelement
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    IF value <> trunc(value) THEN
        RAISE data_exception USING MESSAGE = 'it is not a whole number', HINT = 'to round it, map the column with {sql: round(...)}';
    END IF;
    RETURN value;
END $$;

CREATE OR REPLACE FUNCTION couplet.whole_day(value timestamp) RETURNS timestamp
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    IF value <> date_trunc('day', value) THEN
        RAISE data_exception USING MESSAGE = 'it has a time of day, which a date would lose',
            HINT = 'to drop the time, map the column with {sql: ...::date}';
    END IF;
    RETURN value;
END $$;

-- Type is timestamp, time or timetz. An offset of zero is as good as none.
CREATE OR REPLACE FUNCTION couplet.whole_time(value text, type text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET timezone = 'UTC' AS $$
BEGIN
    IF type <> 'timestamp' AND value ~ '^\s*\d{4,}-\d\d-\d\d' THEN
        RAISE data_exception USING MESSAGE = 'it has a date, which a time would lose',
            HINT = format('to drop the date, map the column with {sql: ...::%s}', type);
    ELSIF (CASE type WHEN 'timestamp' THEN value::timestamptz <> value::timestamp WHEN 'time' THEN extract(timezone FROM value::timetz) <> 0 END) THEN
        RAISE data_exception USING MESSAGE = 'it has a time zone, which the column''s type would ignore',
            HINT = format('to drop the zone, map the column with {sql: ...::%s}', type);
    END IF;
    RETURN value;
END $$;

-- Type is float4 or float8. A whole number passes if the float holds it exactly, or prints as it.
CREATE OR REPLACE FUNCTION couplet.whole_digits(value text, type text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    whole numeric;
BEGIN
    IF length(value) < (CASE type WHEN 'float4' THEN 8 ELSE 16 END) OR value !~ '^\s*[-+]?[0-9]+(\.0*)?\s*$' THEN
        RETURN value;
    END IF;
    whole := abs(value::numeric);
    IF whole <> (CASE type WHEN 'float4' THEN whole::float4::text ELSE whole::float8::text END)::numeric
       AND whole >= gcd(whole, 2::numeric ^ 1023) * 2::numeric ^ (CASE type WHEN 'float4' THEN 24 ELSE 53 END) THEN
        RAISE data_exception USING MESSAGE = 'it has more digits than the column''s type keeps',
            HINT = format('to round it, map the column with {sql: ...::%s}', type);
    END IF;
    RETURN value;
END $$;
