-- What refers to a target's rows. These functions read the catalog as they run, so that a new foreign key counts even before the next couplet run.

-- The foreign keys that refer to rows of a table, also by naming its partition, its partitioned parent or a table that inherits from it.
-- The condition joins a row child to a row parent, which is read from the relation parent: the table itself, if that has the columns.
CREATE FUNCTION couplet.foreign_keys_to(rel regclass)
RETURNS TABLE (child regclass, parent regclass, condition text, columns text[], parent_columns text[], named regclass, on_delete "char", on_update "char")
LANGUAGE plpgsql STABLE ROWS 3 AS $$
DECLARE
    below constant oid[] := couplet.table_and_descendants(rel);
    tables constant oid[] := below || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(rel));
BEGIN
    RETURN QUERY
    SELECT key.conrelid::regclass,
           CASE WHEN pairs.parent_columns <@ ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = rel) THEN rel ELSE key.confrelid::regclass END,
           pairs.condition || CASE WHEN key.confrelid = ANY (below) AND key.confrelid <> rel
                                   THEN format(' AND parent.tableoid = ANY (%L::oid[])', couplet.table_and_descendants(key.confrelid)) ELSE '' END,
           pairs.columns, pairs.parent_columns, key.confrelid::regclass, key.confdeltype, key.confupdtype
    FROM pg_constraint key, LATERAL (
        -- The key's own operators are not always =: that of a PERIOD is &&.
        SELECT string_agg(format('parent.%I OPERATOR(%s.%s) child.%I', referred.attname, oprnamespace::regnamespace, oprname, referring.attname),
                          ' AND ' ORDER BY referring.attnum) AS condition,
               array_agg(referring.attname::text) AS columns, array_agg(referred.attname::text) AS parent_columns
        FROM unnest(key.conkey, key.confkey, key.conpfeqop) number (in_child, in_parent, operator)
        JOIN pg_operator ON pg_operator.oid = number.operator
        JOIN pg_attribute referring ON referring.attrelid = key.conrelid AND referring.attnum = number.in_child
        JOIN pg_attribute referred ON referred.attrelid = key.confrelid AND referred.attnum = number.in_parent) pairs
    WHERE key.contype = 'f' AND key.conparentid = 0 AND key.confrelid = ANY (tables);
END $$;

-- The foreign keys that refer to a table, and the lookups and referenced_by that no key covers.
CREATE FUNCTION couplet.references_to(rel regclass)
RETURNS TABLE (child regclass, parent regclass, condition text, columns text[], on_delete "char")
LANGUAGE plpgsql STABLE ROWS 3 AS $$
BEGIN
    RETURN QUERY
    WITH key AS (SELECT * FROM couplet.foreign_keys_to(rel))
    SELECT key.child, key.parent, key.condition, key.columns, key.on_delete FROM key
    UNION
    SELECT keyless.child, rel, format('child.%I = parent.%I', keyless.name, keyless.take), ARRAY[keyless.name], NULL
    FROM (
        SELECT c.target, lookup ->> 'column', lookup ->> 'take'
        FROM couplet.couple_state c, jsonb_array_elements(c.runtime -> 'lookups') lookup
        WHERE to_regclass(lookup ->> 'parent') = rel
          AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.target AND attname = lookup ->> 'column')
        UNION ALL -- A table that was renamed is an error here, since it may still refer to rows.
        SELECT (reference ->> 'child')::regclass, reference ->> 'column', reference ->> 'take'
        FROM couplet.couple_state c, jsonb_array_elements(c.runtime -> 'referenced_by') reference WHERE c.target = rel
    ) keyless (child, name, take)
    WHERE NOT EXISTS (SELECT FROM key WHERE (key.child, key.named, key.columns, key.parent_columns) = (keyless.child, rel, ARRAY[keyless.name], ARRAY[keyless.take]))
    ORDER BY 1, 3;
END $$;

-- How many of some columns the best of a table's B-tree indexes starts with.
CREATE FUNCTION couplet.indexed_columns(rel regclass, names text[]) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    numbers constant smallint[] := ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = rel AND attname = ANY (names));
BEGIN
    RETURN (SELECT coalesce(max(size), 0)
            FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid JOIN pg_am ON pg_am.oid = relam, generate_series(1, indnkeyatts) size
            WHERE indrelid = rel AND indisvalid AND indpred IS NULL AND amname = 'btree' AND (indkey::smallint[])[0:size - 1] <@ numbers
              AND (indcollation::oid[])[0:size - 1] <@ ARRAY(SELECT attcollation FROM pg_attribute WHERE attrelid = rel AND attnum = ANY (numbers)));
END $$;

-- Holds the departing rows that a row which stays refers to.
CREATE FUNCTION couplet.hold_referenced(couples couplet.couple_state[], options couplet.merge_options, last boolean) RETURNS void
LANGUAGE plpgsql SET enable_nestloop = on AS $$
DECLARE
    ids constant integer[] := ARRAY(SELECT id FROM unnest(couples));
    reference record;
    links text[];
    indexed_columns bigint;
BEGIN
    FOR reference IN
        SELECT c.id, found.*, 'referred to by ' || found.child::text AS reason
        FROM unnest(couples) c, couplet.references_to(c.target) found
        -- A forced delete waits for the last phase, by which the rows that move elsewhere have done so.
        WHERE c.definition ->> 'missing' <> 'force' OR NOT last OR options.release
    LOOP
        -- A referring table with no index for this is read once, not once for each row. With an index on the whole key, OFFSET keeps
        -- the planner from reading it whole, which it would on the guess that most rows are referred to.
        indexed_columns := couplet.indexed_columns(reference.child, reference.columns);
        PERFORM set_config('enable_nestloop', (indexed_columns > 0)::text, true);
        EXECUTE format($sql$
            UPDATE pg_temp.couplet_departures departure SET reason = $2
            FROM %s parent
            WHERE departure.couple_id = $1 AND departure.state = 'held' AND departure.reason IS NULL
              AND parent.tableoid = departure.table_oid AND parent.ctid = departure.row_ctid
              AND EXISTS (SELECT FROM %s child WHERE %s AND (child.tableoid, child.ctid) NOT IN (
                  SELECT table_oid, row_ctid FROM pg_temp.couplet_departures WHERE couple_id = ANY ($3) AND state = 'held') %s)$sql$,
            reference.parent, reference.child, reference.condition, CASE WHEN indexed_columns = cardinality(reference.columns) THEN 'OFFSET 0' END)
        USING reference.id, reference.reason, ids;
        IF EXISTS (SELECT FROM unnest(couples) WHERE couplet.table_and_descendants(target) && couplet.table_and_descendants(reference.child)) THEN
            links := links || format($sql$
                SELECT of_child.ctid AS child, of_child.reason IS NOT NULL AS child_stays, of_parent.ctid AS parent, %L AS reason
                FROM pg_temp.couplet_departures of_child
                JOIN %s child ON child.tableoid = of_child.table_oid AND child.ctid = of_child.row_ctid
                JOIN %s parent ON %s
                JOIN pg_temp.couplet_departures of_parent ON of_parent.table_oid = parent.tableoid AND of_parent.row_ctid = parent.ctid
                WHERE of_child.couple_id = ANY ($1) AND of_child.state = 'held' AND of_parent.couple_id = %s AND of_parent.state = 'held'$sql$,
                reference.reason, reference.child, reference.parent, reference.condition, reference.id);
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
