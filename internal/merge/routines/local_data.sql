-- Local data is a value, in a column that nothing syncs for its row, that Couplet's writes did not leave there.
-- These functions read the catalog as they run, so that a new column counts even before the next couplet run.

-- An expression that names the local data in the row target, and is NULL if it has none. It is NULL itself if no row can have any.
CREATE FUNCTION couplet.local_data(c couplet.couple_state) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT 'CASE ' || string_agg(format('WHEN %s THEN %L', is_local, 'local data in ' || to_json(name)::text), ' ' ORDER BY ordinality) || ' END'
        FROM couplet.local_columns(c) WITH ORDINALITY);
END $$;

CREATE FUNCTION couplet.hold_local_data(couples couplet.couple_state[], options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    c couplet.couple_state;
    reason text;
BEGIN
    FOREACH c IN ARRAY couples LOOP
        CONTINUE WHEN c.definition ->> 'missing' <> 'delete';
        reason := couplet.local_data(c);
        CONTINUE WHEN reason IS NULL;
        EXECUTE format($sql$
            UPDATE pg_temp.couplet_departures departure SET reason = %1$s
            FROM %2$s target
            WHERE departure.couple_id = $1 AND departure.state = 'held' AND departure.reason IS NULL
              AND target.tableoid = departure.table_oid AND target.ctid = departure.row_ctid AND %1$s IS NOT NULL
              AND NOT couplet.releases_row($2, departure.handle)$sql$, reason, c.target) USING c.id, options;
    END LOOP;
END $$;

-- The columns that can have local data, of a couple's target and of the tables that inherit from it. Three are expressions over the row target:
-- cell is the value; is_filled is true if neither the catalog, the configuration nor another couple accounts for it; is_local if no write does either.
CREATE FUNCTION couplet.local_columns(c couplet.couple_state, with_trigger_timestamps boolean DEFAULT false)
RETURNS TABLE (name text, rel regclass, type regtype, cell text, is_filled text, is_local text)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    couples constant couplet.couple_state[] := couplet.couples_of(c.target);
    exempt constant text[] := ARRAY(
        SELECT jsonb_array_elements_text(c.runtime -> 'synced' || coalesce(c.definition -> 'disposable', '[]'))
        UNION ALL SELECT jsonb_array_elements(c.definition -> 'on_write') ->> 'column'
        UNION ALL SELECT stamp.name FROM unnest(couples) x JOIN couplet.trigger_timestamps stamp ON stamp.couple_id = x.id
                  WHERE NOT with_trigger_timestamps AND couplet.has_triggers(c.target) GROUP BY 1 HAVING bool_and(stamp.on_insert) OR bool_and(stamp.on_update));
    remembered constant text := couplet.remembered_rows(couples);
    attribute record;
    unsynced text;
BEGIN
    FOR attribute IN
        SELECT attname, attrelid, atttypid, format_type(atttypid, atttypmod) AS declared, pg_get_expr(given.tree, attrelid) AS default_sql
        FROM pg_attribute
        LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum,
        LATERAL (SELECT coalesce(adbin, (SELECT typdefaultbin FROM pg_type WHERE oid = atttypid)) AS tree) given
        WHERE attrelid = ANY (couplet.table_and_descendants(c.target)) AND attnum > 0 AND NOT attisdropped AND attname <> ALL (exempt)
          AND (attrelid = c.target OR NOT EXISTS (SELECT FROM pg_attribute own WHERE own.attrelid = c.target AND own.attname = pg_attribute.attname))
          AND attidentity = '' AND attgenerated = '' AND couplet.is_constant(given.tree::text) IS NOT FALSE
          AND NOT (atttypid = 'tsvector'::regtype AND couplet.has_triggers(c.target))
        ORDER BY attrelid <> c.target, attrelid, attnum
    LOOP
        name := attribute.attname;
        rel := attribute.attrelid;
        type := attribute.atttypid;
        cell := CASE WHEN rel = c.target THEN format('target.%I', name)
                     ELSE format('(SELECT heir.%I FROM ONLY %s heir WHERE target.tableoid = %s AND heir.ctid = target.ctid)', name, rel, rel::oid) END;
        SELECT string_agg(format(' AND NOT EXISTS (SELECT FROM couplet.base_%s base WHERE %s AND base.state <> %L)', x.id, x.runtime ->> 'locates', 'gone'), '')
        INTO unsynced FROM unnest(couples) x
        WHERE x.runtime -> 'synced' ? local_columns.name OR x.definition -> 'on_write' @> jsonb_build_array(jsonb_build_object('column', local_columns.name));
        -- Values are compared as text, since not every type has an equality. For numeric that would tell 0.00 from 0.
        SELECT concat(format('num_nonnulls(%s) > 0', cell),
                      string_agg(format(CASE WHEN type = 'numeric'::regtype THEN ' AND %s IS DISTINCT FROM (%s)::%s'
                                             ELSE ' AND %s::text COLLATE "C" IS DISTINCT FROM (%s)::%s::text' END, cell, constant, attribute.declared), ''), unsynced)
        INTO is_filled FROM couplet.inserted_constants(couples, name, attribute.default_sql) constant;
        is_local := is_filled || coalesce(' AND NOT EXISTS (SELECT FROM couplet.written_cells written WHERE (' || remembered ||
            format(') AND couplet.cell_digest(%L, %s) = ANY (written.digests))', name, cell), '');
        RETURN NEXT;
    END LOOP;
END $$;

-- The constants, as SQL, that the couples' inserts leave in a column which they do not sync.
CREATE FUNCTION couplet.inserted_constants(couples couplet.couple_state[], name text, default_sql text) RETURNS SETOF text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT DISTINCT constant FROM (
        SELECT CASE WHEN mapping IS NULL THEN default_sql ELSE quote_literal(mapping ->> 'value') END
        FROM (SELECT) one
        LEFT JOIN unnest(couples) c ON (c.definition -> 'insert')::boolean
        LEFT JOIN jsonb_array_elements(c.definition -> 'on_insert') mapping ON mapping ->> 'column' = inserted_constants.name) found (constant)
    WHERE constant IS NOT NULL;
END $$;

-- Whether a default, given as its parse tree, is the same for every row. Of PostgreSQL's stable functions, those with no argument
-- read the clock or the session; the casts and the JSON constructors do not.
CREATE FUNCTION couplet.is_constant(tree text) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN tree !~ 'SQLVALUEFUNCTION' AND NOT EXISTS (
        SELECT FROM regexp_matches(tree, ':(?:op)?funcid (\d+)', 'g') called
        WHERE (SELECT provolatile = 'v' OR provolatile = 's' AND (
                   pronamespace <> 'pg_catalog'::regnamespace OR proname = 'current_setting' OR pronargs = 0 AND proname !~ '^jsonb?_build_')
               FROM pg_proc WHERE oid = called[1]::oid));
END $$;

-- The couples on a table, less any whose handle has been renamed since it last ran. Such a couple accounts for no value.
CREATE FUNCTION couplet.couples_of(rel regclass) RETURNS couplet.couple_state[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT c FROM couplet.couple_state c
        WHERE target = rel AND runtime ? 'locates' AND to_jsonb(ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = rel)) @> (definition -> 'handle')
        ORDER BY id);
END $$;

-- A table, its partitions, and the tables that inherit from it.
CREATE FUNCTION couplet.table_and_descendants(rel regclass) RETURNS oid[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE tree (member) AS (SELECT rel::oid UNION SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = member)
        TABLE tree);
END $$;
