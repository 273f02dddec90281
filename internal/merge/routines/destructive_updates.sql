-- An update of a target can make a foreign key's action destroy values in other rows. Such an update waits.

-- Makes the planned updates wait that would clear or delete a row which refers to theirs.
CREATE FUNCTION couplet.delay_destructive_updates(c couplet.couple_state, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    delay constant text := $sql$UPDATE pg_temp.couplet_plan_%s SET action = 'wait', reason = $1 WHERE ctid = ANY (ARRAY(%s))$sql$;
    risk record;
    candidates text;
    referred_to text;
    any_candidate boolean;
BEGIN
    FOR risk IN SELECT * FROM couplet.destructive_updates(c) LOOP
        candidates := 'SELECT plan.ctid FROM ' || risk.updates;
        referred_to := candidates || ' AND ' || risk.is_referred_to;
        EXECUTE format('SELECT EXISTS (%s)', candidates) INTO any_candidate;
        CONTINUE WHEN NOT any_candidate;
        PERFORM couplet.store_referring_entries(x, risk.referring_rows, options) FROM couplet.couple_state x WHERE id = risk.restorer;
        -- Rows that wait are found first, so that they are not locked. The lock keeps new references out,
        -- and a later statement sees those that were committed before it.
        EXECUTE format(delay, c.id, referred_to) USING risk.reason;
        EXECUTE format(delay, c.id, format('%1$s EXCEPT SELECT * FROM (%1$s FOR UPDATE OF parent SKIP LOCKED) locked', candidates))
        USING 'another transaction is using the row';
        EXECUTE format(delay, c.id, referred_to) USING risk.reason;
    END LOOP;
END $$;

-- Stores a couple's entries for some rows of its target, so that its base table can say whether their references are upstream's.
CREATE FUNCTION couplet.store_referring_entries(c couplet.couple_state, referring_rows text, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    loaded constant couplet.table_options := couplet.options_for_table(options, c.table_id);
    unstored constant text := format('EXISTS (SELECT FROM (%s) target WHERE %s) AND NOT EXISTS (SELECT FROM couplet.base_%s entry WHERE %s)',
        referring_rows, c.runtime ->> 'locates', c.id,
        (SELECT string_agg(format('entry.%1$s = base.%1$s', name), ' AND ') FROM jsonb_array_elements_text(c.runtime -> 'identity') name));
BEGIN
    IF (c.layout -> 'derived')::boolean THEN
        PERFORM couplet.lock_table(c.target, true);
        PERFORM couplet.revisit(c.id, 'base', unstored);
        PERFORM couplet.revisit(c.id, 'removed', unstored) WHERE loaded.removed AND c.id = ANY (options.unwritten);
    END IF;
END $$;

-- Tells other couples of the references that a plan is about to clear, so that they write them again.
CREATE FUNCTION couplet.announce_cleared_references(c couplet.couple_state) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    risk record;
    table_oids oid[];
    row_ctids tid[];
BEGIN
    FOR risk IN SELECT * FROM couplet.destructive_updates(c) WHERE restorer IS NOT NULL LOOP
        EXECUTE format('SELECT array_agg(tableoid), array_agg(ctid) FROM (%s) referring', risk.referring_rows) INTO table_oids, row_ctids;
        PERFORM couplet.announce_deletes(risk.tables[1], table_oids, row_ctids, risk.columns, NULL, NULL) WHERE table_oids IS NOT NULL;
    END LOOP;
END $$;

-- The ways in which a couple's update can destroy values. The relation updates has the rows plan that make such a change, each with its
-- row parent of the target, and is_referred_to is true if one of the tables would lose a value by it.
-- A reference that the couple restorer wrote is not lost. The query referring_rows then lists the rows whose columns are cleared.
CREATE FUNCTION couplet.destructive_updates(c couplet.couple_state)
RETURNS TABLE (updates text, is_referred_to text, reason text, tables regclass[], restorer integer, referring_rows text, columns text[])
LANGUAGE plpgsql STABLE AS $$
DECLARE
    planned constant text := format($sql$
        pg_temp.couplet_plan_%s plan JOIN %s parent ON parent.tableoid = plan.table_oid AND parent.ctid = plan.row_ctid
        WHERE plan.action = 'update' AND $sql$, c.id, c.target);
    key record;
    is_synced text;
BEGIN
    FOR key IN SELECT * FROM couplet.foreign_keys_to(c.target) WHERE parent = c.target LOOP
        SELECT planned || format('%L IN (%s)', 'write', string_agg('plan.' || (cell ->> 'verdict'), ', ')) INTO updates
        FROM jsonb_array_elements(c.runtime -> 'cells') cell WHERE cell ->> 'column' = ANY (key.parent_columns) HAVING count(*) > 0;
        IF updates IS NOT NULL THEN
            -- In the target itself, the plan would be out of date for the rows that are cleared.
            SELECT x.id, format(' AND NOT EXISTS (SELECT FROM couplet.base_%s base, (SELECT child.*) target WHERE %s AND base.state = %L AND %s)',
                                x.id, x.runtime ->> 'locates', 'synced', synced.unedited)
            INTO restorer, is_synced
            FROM unnest(couplet.couples_of(key.child)) x, LATERAL (
                SELECT count(*) AS cells,
                       string_agg(format('base.%s = target.%2$I%3$s AND (%2$L = ANY (base.unset)) IS NOT TRUE', cell ->> 'name', cell ->> 'column', cell ->> 'to_field'),
                                  ' AND ') AS unedited
                FROM jsonb_array_elements(x.runtime -> 'cells') cell WHERE cell ->> 'column' = ANY (key.columns)) synced
            WHERE key.on_update IN ('n', 'd') AND key.child <> c.target AND synced.cells = cardinality(key.columns) ORDER BY x.id LIMIT 1;
            RETURN QUERY
            SELECT updates, cleared.condition, format('its new key would clear a reference in %s', cleared.tables[cardinality(cleared.tables)]), cleared.tables, restorer,
                   format('SELECT child.tableoid, child.ctid, child.* FROM %s child, %s AND %s', key.child, updates, key.condition), key.columns
            FROM couplet.cleared_by_update(key.child, concat(key.condition, is_synced), key.columns, key.on_update, '{}') cleared;
        END IF;

        -- To a foreign key that names a partition, a row that leaves that partition is deleted.
        CONTINUE WHEN key.named = c.target OR key.named NOT IN (SELECT relid FROM pg_partition_tree(c.target));
        RETURN QUERY SELECT
            planned || format('parent.tableoid = ANY (%L::oid[]) AND (SELECT %s FROM (SELECT %s) proposed) IS FALSE',
                couplet.table_and_descendants(key.named), coalesce(pg_get_partition_constraintdef(key.named), 'true'),
                string_agg(CASE WHEN cell IS NULL THEN format('parent.%I', attname)
                                ELSE format($sql$CASE plan.%s WHEN 'write' THEN plan.%s%s ELSE parent.%4$I END AS %4$I$sql$,
                                            cell ->> 'verdict', cell ->> 'name', cell ->> 'to_column', attname) END, ', ')),
            format('EXISTS (SELECT FROM %s child WHERE %s)', key.child, key.condition),
            format('it would leave the partition %s, in which %s refers to it', key.named, key.child), ARRAY[key.child], NULL::integer, NULL, NULL::text[]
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
