-- An update of a target can make a foreign key's action destroy values in other rows. Such an update waits.

-- Makes the planned updates wait that would clear or delete a row which refers to theirs.
CREATE FUNCTION couplet.delay_destructive_updates(c couplet.couple_state, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    risk record;
    candidates text;
    any_candidate boolean;
BEGIN
    FOR risk IN SELECT * FROM couplet.destructive_updates(c, options.unwritten) LOOP
        candidates := format($sql$
            SELECT plan.ctid FROM pg_temp.couplet_plan_%s plan JOIN %s parent ON parent.tableoid = plan.table_oid AND parent.ctid = plan.row_ctid
            WHERE plan.action = 'update' AND %s$sql$, c.id, c.target, risk.applies);
        EXECUTE format('SELECT EXISTS (%s)', candidates) INTO any_candidate;
        CONTINUE WHEN NOT any_candidate;
        EXECUTE format($sql$UPDATE pg_temp.couplet_plan_%s SET action = 'wait', reason = $1 WHERE ctid = ANY (ARRAY(%s AND %s))$sql$,
            c.id, candidates, risk.is_referred_to) USING risk.reason;
        -- The lock keeps new references out, and a later statement sees those that were committed before it.
        EXECUTE format($sql$
            UPDATE pg_temp.couplet_plan_%s SET action = 'wait', reason = 'another transaction is using the row'
            WHERE ctid = ANY (ARRAY(%2$s EXCEPT SELECT * FROM (%2$s FOR UPDATE OF parent SKIP LOCKED) locked))$sql$, c.id, candidates);
        EXECUTE format($sql$UPDATE pg_temp.couplet_plan_%s SET action = 'wait', reason = $1 WHERE ctid = ANY (ARRAY(%s AND %s))$sql$,
            c.id, candidates, risk.is_referred_to) USING risk.reason;
    END LOOP;
END $$;

-- The ways in which a couple's update can destroy values. For the row parent of the target, applies is true if the row plan makes such a change,
-- and is_referred_to if a row would suffer from it. The latter reads the tables.
CREATE FUNCTION couplet.destructive_updates(c couplet.couple_state, unwritten integer[])
RETURNS TABLE (applies text, is_referred_to text, reason text, tables regclass[])
LANGUAGE plpgsql STABLE AS $$
DECLARE
    key record;
BEGIN
    FOR key IN SELECT * FROM couplet.foreign_keys_to(c.target) WHERE parent = c.target LOOP
        SELECT format('%L IN (%s)', 'write', string_agg('plan.' || (cell ->> 'verdict'), ', ')) INTO applies
        FROM jsonb_array_elements(c.runtime -> 'cells') cell WHERE cell ->> 'column' = ANY (key.parent_columns) HAVING count(*) > 0;
        IF applies IS NOT NULL THEN
            RETURN QUERY SELECT applies, cleared.condition, format('its new key would clear a reference in %s', cleared.tables[cardinality(cleared.tables)]), cleared.tables
            FROM couplet.cleared_by_update(key.child, key.condition, key.columns, key.on_update, '{}') cleared;
        END IF;

        -- To a foreign key that names a partition, a row that leaves that partition is deleted.
        CONTINUE WHEN key.named = c.target OR key.named NOT IN (SELECT relid FROM pg_partition_tree(c.target));
        RETURN QUERY SELECT
            format('parent.tableoid = ANY (%L::oid[]) AND (SELECT %s FROM (SELECT %s) proposed) IS FALSE',
                couplet.table_and_descendants(key.named), coalesce(pg_get_partition_constraintdef(key.named), 'true'),
                string_agg(CASE WHEN cell IS NULL THEN format('parent.%I', attname)
                                ELSE format($sql$CASE plan.%s WHEN 'write' THEN plan.%s ELSE parent.%3$I END AS %3$I$sql$, cell ->> 'verdict', cell ->> 'name', attname) END, ', ')),
            format('EXISTS (SELECT FROM %s child WHERE %s)', key.child, key.condition),
            format('it would leave the partition %s, in which %s refers to it', key.named, key.child), ARRAY[key.child]
        FROM pg_attribute LEFT JOIN jsonb_array_elements(c.runtime -> 'cells') cell ON cell ->> 'column' = attname
        WHERE attrelid = c.target AND attnum > 0 AND NOT attisdropped;
    END LOOP;
END $$;

-- Conditions under which a change of the row parent sets a reference to NULL or to its default, by a foreign key or by those that it cascades to.
-- The tables are those on the way there, and followed has the keys on the way here.
CREATE FUNCTION couplet.cleared_by_update(child regclass, joins text, columns text[], on_update "char", followed text[])
RETURNS TABLE (condition text, tables regclass[])
LANGUAGE plpgsql STABLE AS $$
DECLARE
    this_key constant text := child || ' ' || joins;
BEGIN
    IF on_update IN ('n', 'd') THEN
        RETURN QUERY SELECT format('EXISTS (SELECT FROM %s child WHERE %s)', child, joins), ARRAY[child];
    ELSIF on_update = 'c' AND this_key <> ALL (followed) THEN
        RETURN QUERY
        SELECT format('EXISTS (SELECT FROM %s child WHERE %s AND EXISTS (SELECT FROM (SELECT child.tableoid, child.*) parent WHERE %s))',
                      cleared_by_update.child, joins, further.condition), cleared_by_update.child || further.tables
        FROM couplet.foreign_keys_to(cleared_by_update.child) key,
             couplet.cleared_by_update(key.child, key.condition, key.columns, key.on_update, followed || this_key) further
        WHERE key.parent = cleared_by_update.child AND key.parent_columns && cleared_by_update.columns;
    END IF;
END $$;
