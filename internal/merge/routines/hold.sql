-- Why a row that left upstream stays, besides an override. These functions read the catalog as they run,
-- so that a new column or foreign key counts even before the next couplet run.

-- An expression that names the local data in the row target, and is NULL if it has none. It is NULL itself if no row can have any.
CREATE FUNCTION couplet.local_data(c couplet.couple_state) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT 'CASE ' || string_agg(format('WHEN num_nonnulls(target.%I) > 0 THEN %L', attname, 'local data in ' || to_json(attname)::text), ' ' ORDER BY attnum) || ' END'
    FROM pg_attribute
    WHERE attrelid = c.target AND attnum > 0 AND NOT attisdropped AND NOT attnotnull AND NOT atthasdef
      AND (SELECT NOT typnotnull AND typdefault IS NULL FROM pg_type WHERE oid = atttypid)
      AND NOT coalesce(c.definition -> 'disposable' ? attname, false)
      AND NOT EXISTS (SELECT FROM couplet.couple_state other WHERE other.target = c.target AND other.runtime -> 'written' ? attname)
$$;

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

-- The foreign keys and lookups that refer to a table. The condition joins a row child to a row parent.
CREATE FUNCTION couplet.references_to(rel regclass)
RETURNS TABLE (child regclass, condition text, columns text[], on_delete "char")
LANGUAGE plpgsql STABLE ROWS 3 AS $$
BEGIN
    RETURN QUERY
    SELECT DISTINCT ON (1, 2) * FROM (
        SELECT key.conrelid::regclass, pairs.condition, pairs.columns, key.confdeltype
        FROM pg_constraint key, LATERAL (
            SELECT string_agg(format('child.%I = parent.%I', referring.attname, referred.attname), ' AND ' ORDER BY referring.attnum) AS condition,
                   array_agg(referring.attname::text) AS columns
            FROM unnest(key.conkey, key.confkey) number (in_child, in_parent)
            JOIN pg_attribute referring ON referring.attrelid = key.conrelid AND referring.attnum = number.in_child
            JOIN pg_attribute referred ON referred.attrelid = key.confrelid AND referred.attnum = number.in_parent) pairs
        WHERE key.contype = 'f' AND key.conparentid = 0
          AND key.confrelid = ANY (rel || ARRAY(SELECT relid FROM pg_partition_tree(rel) UNION SELECT relid FROM pg_partition_ancestors(rel)))
        UNION ALL
        SELECT c.target, format('child.%I = parent.%I', lookup ->> 'column', lookup ->> 'take'), ARRAY[lookup ->> 'column'], NULL
        FROM couplet.couple_state c, jsonb_array_elements(c.runtime -> 'lookups') lookup
        WHERE to_regclass(lookup ->> 'parent') = rel
          AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.target AND attname = lookup ->> 'column')
    ) found ORDER BY 1, 2, 4;
END $$;

-- Holds the departing rows that a row which stays refers to.
CREATE FUNCTION couplet.hold_referenced(couples couplet.couple_state[], options couplet.merge_options, last boolean) RETURNS void
LANGUAGE plpgsql SET enable_nestloop = on AS $$
DECLARE
    ids constant integer[] := ARRAY(SELECT id FROM unnest(couples));
    reference record;
    links text[];
BEGIN
    FOR reference IN
        SELECT c.id, c.target, found.*, 'referred to by ' || found.child::text AS reason
        FROM unnest(couples) c, couplet.references_to(c.target) found
        -- A forced delete waits for the last phase, by which the rows that move elsewhere have done so.
        WHERE c.definition ->> 'missing' <> 'force' OR NOT last OR options.release
    LOOP
        -- A referring table with no index for this is read once, not once for each row.
        PERFORM set_config('enable_nestloop', EXISTS (
            SELECT FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
            WHERE indrelid = reference.child AND attname = ANY (reference.columns) AND indpred IS NULL)::text, true);
        EXECUTE format($sql$
            UPDATE pg_temp.couplet_departures departure SET reason = $2
            FROM %s parent
            WHERE departure.couple_id = $1 AND departure.state = 'held' AND departure.reason IS NULL
              AND parent.tableoid = departure.table_oid AND parent.ctid = departure.row_ctid
              AND EXISTS (SELECT FROM %s child WHERE %s AND (child.tableoid, child.ctid) NOT IN (
                  SELECT table_oid, row_ctid FROM pg_temp.couplet_departures WHERE couple_id = ANY ($3) AND state = 'held'))$sql$,
            reference.target, reference.child, reference.condition) USING reference.id, reference.reason, ids;
        IF EXISTS (SELECT FROM unnest(couples) WHERE coalesce(pg_partition_root(target), target) = coalesce(pg_partition_root(reference.child), reference.child)) THEN
            links := links || format($sql$
                SELECT of_child.ctid AS child, of_child.reason IS NOT NULL AS child_stays, of_parent.ctid AS parent, %L AS reason
                FROM pg_temp.couplet_departures of_child
                JOIN %s child ON child.tableoid = of_child.table_oid AND child.ctid = of_child.row_ctid
                JOIN %s parent ON %s
                JOIN pg_temp.couplet_departures of_parent ON of_parent.table_oid = parent.tableoid AND of_parent.row_ctid = parent.ctid
                WHERE of_child.couple_id = ANY ($1) AND of_child.state = 'held' AND of_parent.couple_id = %s AND of_parent.state = 'held'$sql$,
                reference.reason, reference.child, reference.target, reference.condition, reference.id);
        END IF;
    END LOOP;
    IF links IS NOT NULL THEN -- A departing row that stays holds those that it refers to, and so on.
        PERFORM set_config('enable_nestloop', 'on', true);
        PERFORM couplet.analyze_if_resized('pg_temp.couplet_departures', 'row_ctid, table_oid, couple_id, state, reason', indexed => true);
        EXECUTE format($sql$
            WITH RECURSIVE link AS MATERIALIZED (%s), held AS (
                SELECT parent, reason FROM link WHERE child_stays
                UNION SELECT link.parent, link.reason FROM held JOIN link ON link.child = held.parent)
            UPDATE pg_temp.couplet_departures departure SET reason = held.reason
            FROM (SELECT parent, min(reason) AS reason FROM held GROUP BY parent) held
            WHERE departure.ctid = held.parent AND departure.reason IS NULL$sql$, array_to_string(links, ' UNION ALL ')) USING ids;
    END IF;
END $$;
