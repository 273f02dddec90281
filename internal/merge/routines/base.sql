-- What the fixed functions do with a couple's base, also from a run of another stream.

-- Evaluates a couple's expressions as its own runs do. The caller must have SET clauses for both settings, which restore them.
CREATE FUNCTION couplet.use_settings(c couplet.couple_state) RETURNS void
LANGUAGE sql AS $$
    SELECT pg_catalog.set_config('search_path', c.runtime ->> 'search_path', true), pg_catalog.set_config('timezone', c.runtime ->> 'timezone', true)
$$;

-- Marks live entries for the next merge, and stores those that were only derived until now.
-- The relation is one of the couple's functions base, delivered and removed. The condition is on its row base, and can use run.options.
CREATE FUNCTION couplet.revisit(couple integer, relation text, condition text, options couplet.merge_options DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog SET timezone = 'UTC' AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = couple);
    identity constant text := couplet.identity_list(c);
BEGIN
    PERFORM couplet.use_settings(c);
    -- No index has this order, so all rows are read before the first is inserted.
    -- Otherwise a base table that the planner takes to be empty is scanned for each row, as it grows.
    EXECUTE format($sql$
        INSERT INTO couplet.base_%1$s
        SELECT base.* FROM couplet.couple_%1$s_%2$s(revisit => true) base, (SELECT $1 AS options) run
        WHERE base.state IN ('new', 'synced', 'excluded') AND (%3$s)
        ORDER BY num_nulls(%4$s), %4$s
        ON CONFLICT (%4$s) DO UPDATE SET revisit = true$sql$, couple, relation, condition, identity) USING options;
    PERFORM couplet.analyze_base(c);
END $$;

CREATE FUNCTION couplet.identity_list(c couplet.couple_state) RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT array_to_string(ARRAY(SELECT jsonb_array_elements_text(c.runtime -> 'identity')), ', ') $$;

CREATE FUNCTION couplet.handle_columns(c couplet.couple_state) RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$ SELECT ARRAY(SELECT jsonb_array_elements_text(c.definition -> 'handle')) $$;

CREATE FUNCTION couplet.cell_columns(c couplet.couple_state) RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$ SELECT ARRAY(SELECT jsonb_array_elements(c.runtime -> 'cells') ->> 'column') $$;

CREATE FUNCTION couplet.analyze_base(c couplet.couple_state) RETURNS void
LANGUAGE sql AS $$
    SELECT couplet.analyze_if_resized(('couplet.base_' || c.id)::regclass, (c.runtime ->> 'locator') || ', state, revisit, leaving')
$$;

-- What upstream says to a couple today, and the exclusions that it has dropped. The second argument is NULL::couplet.couple_<id>_row.
CREATE FUNCTION couplet.upstream_rows(couple integer, row_type anyelement) RETURNS SETOF anyelement
LANGUAGE plpgsql SET search_path = pg_catalog SET timezone = 'UTC' AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = couple);
BEGIN
    PERFORM couplet.use_settings(c);
    RETURN QUERY EXECUTE format($sql$
        SELECT * FROM couplet.couple_%1$s_upstream() UNION ALL SELECT %2$s, slice, NULL FROM couplet.base_%1$s WHERE state = 'gone'$sql$,
        couple, (SELECT string_agg(input ->> 'name', ', ') FROM jsonb_array_elements(c.runtime -> 'inputs') input));
END $$;

-- The entries of a couple's base, stored or derived, that have one of some values in a column. The second argument is NULL::couplet.base_<id>.
CREATE FUNCTION couplet.base_rows(couple integer, row_type anyelement, field text, wanted text[]) RETURNS SETOF anyelement
LANGUAGE plpgsql SET search_path = pg_catalog SET timezone = 'UTC' AS $$
BEGIN
    PERFORM couplet.use_settings(c) FROM couplet.couple_state c WHERE id = couple;
    RETURN QUERY EXECUTE format('SELECT * FROM couplet.couple_%s_base() WHERE %s = ANY (%L)', couple, field, wanted);
END $$;

-- Tells a couple that another is about to delete some rows or, if cells are named, to set those to NULL, so that it sees no local edit.
CREATE FUNCTION couplet.reset_entries(c couplet.couple_state, table_oids oid[], row_ctids tid[], cells text[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    affected constant text := format($sql$EXISTS (
        SELECT FROM unnest(%L::oid[], %L::tid[]) affected (table_oid, row_ctid)
        JOIN %s target ON target.tableoid = affected.table_oid AND target.ctid = affected.row_ctid WHERE %s)$sql$,
        table_oids, row_ctids, c.target, c.runtime ->> 'locates');
BEGIN
    PERFORM couplet.revisit(c.id, 'base', affected);
    IF cells IS NULL THEN
        EXECUTE format($sql$DELETE FROM couplet.base_%s base WHERE base.state IN ('kept', 'ceded', 'gone') AND %s$sql$, c.id, affected);
        EXECUTE format($sql$UPDATE couplet.base_%s base SET state = 'new', unset = $1, reason = 'another couple deleted the row'
                            WHERE base.revisit AND %s$sql$, c.id, affected)
        USING couplet.cell_columns(c);
    ELSE
        EXECUTE format($sql$UPDATE couplet.base_%s base SET unset = base.unset || $1, reason = 'another couple deleted its parent'
                            WHERE base.revisit AND %s$sql$, c.id, affected) USING cells;
    END IF;
END $$;
