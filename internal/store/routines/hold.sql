-- Why a row that left upstream stays. These read the catalog as they run,
-- so that a new column or foreign key counts even before the next couplet run.

-- An expression that says what local data the row t of a couple's target has. It is NULL if the table can have none.
CREATE OR REPLACE FUNCTION couplet.local_data(couple integer) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = couple);
BEGIN
    RETURN (
        SELECT 'CASE ' || string_agg(format('WHEN num_nonnulls(t.%I) > 0 THEN %L', a.attname, 'local data in ' || to_json(a.attname)::text), ' ' ORDER BY a.attnum) || ' END'
        FROM pg_attribute a
        WHERE a.attrelid = c.target AND a.attnum > 0 AND NOT a.attisdropped AND NOT a.attnotnull AND NOT a.atthasdef
          AND (SELECT NOT typnotnull AND typdefault IS NULL FROM pg_type WHERE oid = a.atttypid)
          AND NOT coalesce(c.definition -> 'disposable' ? a.attname, false)
          AND NOT EXISTS (SELECT FROM couplet.couple_state o WHERE o.target = c.target AND o.runtime -> 'written' ? a.attname));
END $$;

CREATE OR REPLACE FUNCTION couplet.hold_local_data(c couplet.couple_state) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    reason constant text := couplet.local_data(c.id);
BEGIN
    IF reason IS NOT NULL THEN
        EXECUTE format('UPDATE pg_temp.couplet_departing d SET reason = %1$s FROM %2$s t
                        WHERE d.couple_id = $1 AND d.reason IS NULL AND t.tableoid = d.home AND t.ctid = d.place AND %1$s IS NOT NULL',
                       reason, c.target) USING c.id;
    END IF;
END $$;

-- The foreign keys and lookups that refer to a table. The condition joins a row c of the child to a row p of the table.
CREATE OR REPLACE FUNCTION couplet.references_to(rel regclass)
RETURNS TABLE (child regclass, condition text, columns text[], action "char")
LANGUAGE plpgsql STABLE ROWS 3 AS $$
BEGIN
    RETURN QUERY
    SELECT DISTINCT ON (1, 2) * FROM (
        SELECT k.conrelid::regclass, pairs.condition, pairs.columns, k.confdeltype
        FROM pg_constraint k, LATERAL (
            SELECT string_agg(format('c.%I = p.%I', c.attname, p.attname), ' AND ' ORDER BY c.attnum) AS condition, array_agg(c.attname::text) AS columns
            FROM unnest(k.conkey, k.confkey) n (child, parent)
            JOIN pg_attribute c ON c.attrelid = k.conrelid AND c.attnum = n.child
            JOIN pg_attribute p ON p.attrelid = k.confrelid AND p.attnum = n.parent) pairs
        WHERE k.contype = 'f' AND k.conparentid = 0
          AND k.confrelid = ANY (rel || ARRAY(SELECT relid FROM pg_partition_tree(rel) UNION SELECT relid FROM pg_partition_ancestors(rel)))
        UNION ALL
        SELECT c.target, format('c.%I = p.%I', l ->> 'column', l ->> 'take'), ARRAY[l ->> 'column'], NULL
        FROM couplet.couple_state c, jsonb_array_elements(c.runtime -> 'lookups') l
        WHERE to_regclass(l ->> 'parent') = rel
          AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.target AND attname = l ->> 'column')
    ) r ORDER BY 1, 2, 4;
END $$;

-- Holds the rows of some couples that a row which stays refers to. The rows of the couples in leaving are all that may go.
CREATE OR REPLACE FUNCTION couplet.hold_referenced(couples couplet.couple_state[], leaving integer[]) RETURNS void
LANGUAGE plpgsql SET enable_nestloop = on AS $$
DECLARE
    r record;
    links text[];
BEGIN
    FOR r IN SELECT c.id, c.target, x.*, 'referred to by ' || x.child::text AS reason FROM unnest(couples) c, couplet.references_to(c.target) x LOOP
        -- A referring table with no index for this is read once, not once for each row.
        PERFORM set_config('enable_nestloop', EXISTS (
            SELECT FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
            WHERE indrelid = r.child AND attname = ANY (r.columns) AND indpred IS NULL)::text, true);
        EXECUTE format('UPDATE pg_temp.couplet_departing d SET reason = $2 FROM %s p
                        WHERE d.couple_id = $1 AND d.reason IS NULL AND p.tableoid = d.home AND p.ctid = d.place
                          AND EXISTS (SELECT FROM %s c WHERE %s AND (c.tableoid, c.ctid) NOT IN (
                              SELECT home, place FROM pg_temp.couplet_departing WHERE couple_id = ANY ($3)))',
                       r.target, r.child, r.condition) USING r.id, r.reason, leaving;
        IF EXISTS (SELECT FROM couplet.couple_state WHERE id = ANY (leaving) AND coalesce(pg_partition_root(target), target) = coalesce(pg_partition_root(r.child), r.child)) THEN
            links := links || format('SELECT dc.ctid AS child, dc.reason IS NOT NULL AS child_stays, dp.ctid AS parent, %L AS reason
                FROM pg_temp.couplet_departing dc JOIN %s c ON c.tableoid = dc.home AND c.ctid = dc.place JOIN %s p ON %s
                JOIN pg_temp.couplet_departing dp ON dp.home = p.tableoid AND dp.place = p.ctid AND dp.couple_id = %s
                WHERE dc.couple_id = ANY ($1)', r.reason, r.child, r.target, r.condition, r.id);
        END IF;
    END LOOP;
    IF links IS NOT NULL THEN -- A departing row that stays holds those that it refers to, and so on.
        EXECUTE format('WITH RECURSIVE link AS MATERIALIZED (%s), held AS (
                SELECT parent, reason FROM link WHERE child_stays
                UNION SELECT link.parent, link.reason FROM held JOIN link ON link.child = held.parent)
            UPDATE pg_temp.couplet_departing d SET reason = h.reason
            FROM (SELECT parent, min(reason) AS reason FROM held GROUP BY parent) h WHERE d.ctid = h.parent AND d.reason IS NULL',
            array_to_string(links, ' UNION ALL ')) USING leaving;
    END IF;
END $$;
