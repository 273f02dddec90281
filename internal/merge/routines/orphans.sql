-- A column of a parent as it compares with a planned row's key, which has an enum as text.
CREATE FUNCTION couplet.as_key(parent regclass, part text) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN concat(quote_ident(part), (
        SELECT CASE typcategory WHEN 'A' THEN '::text[]' ELSE '::text' END FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
        WHERE attrelid = parent AND attname = part AND couplet.labels_of(atttypid) <> '{}'));
END $$;

-- Deals with planned rows whose parent is missing, and reports whether any now waits.
-- The query children lists the rows that need a parent, with the keys as key_1 and so on, and attaches set where the row would be new to that parent.
-- The condition lacks_parent narrows it.
-- A parent that upstream has, and the table lacks, is missing through a local action, so its children wait.
-- For a lookup, unresolved is its setting; for a foreign key it is NULL.
CREATE FUNCTION couplet.delay_orphans(
    couple integer, options couplet.merge_options, target_column text, parent regclass, parts text[], unresolved text,
    candidates text, children text, lacks_parent text) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    query constant text := children || ' AND ' || lacks_parent;
    key_names constant text := (SELECT string_agg('key_' || n, ', ') FROM generate_subscripts(parts, 1) n);
    keys constant text := replace(key_names, 'key_', 'orphan.key_');
    key_text constant text := format('couplet.show(%L, ARRAY[%s::text])', parts, replace(keys, ',', '::text,'));
    upstream_keys text;
    parents_to_come boolean;
    any_orphan boolean;
    orphan record;
    passed_over tid[] := '{}';
BEGIN
    IF couplet.delay_children_of_local_rows(couple, options, parent, parts, children) THEN
        RETURN true;
    END IF;
    SELECT string_agg(format('SELECT %s FROM couplet.upstream_rows(%s, NULL::couplet.couple_%2$s_row)', list, id), ' UNION ALL ')
               FILTER (WHERE id <> ALL (options.unwritten)),
           bool_or(id = ANY (options.unwritten))
    INTO upstream_keys, parents_to_come
    FROM couplet.couple_state c, LATERAL (SELECT string_agg(c.runtime -> 'copied' ->> part, ', ') AS list FROM unnest(parts) part) copied
    WHERE c.target = parent AND c.runtime -> 'copied' ?& parts;
    IF unresolved IS NULL AND (upstream_keys IS NULL OR parents_to_come) THEN
        RETURN false; -- The constraint decides.
    END IF;
    EXECUTE format('SELECT EXISTS (%s)', query) INTO any_orphan;
    IF NOT any_orphan THEN
        RETURN false;
    END IF;

    IF unresolved IS NOT NULL THEN
        FOR orphan IN EXECUTE format($sql$
            SELECT %s AS key, orphan.source_row::text, orphan.plan_ctid FROM (%s) orphan
            WHERE (%s) IN (SELECT %4$s FROM %5$s parent GROUP BY %4$s HAVING count(*) > 1) ORDER BY orphan.source_row$sql$,
            key_text, query, keys, (SELECT string_agg(couplet.as_key(parent, part), ', ') FROM unnest(parts) part), candidates)
        LOOP
            PERFORM couplet.refuse_ambiguous_key(couple, target_column, parent, orphan.key, orphan.source_row);
            passed_over := array_append(passed_over, orphan.plan_ctid);
        END LOOP;
    END IF;
    IF unresolved IS DISTINCT FROM 'wait' AND NOT options.release THEN
        IF couplet.is_listing() THEN
            passed_over := passed_over || couplet.children_of_bad_rows(couple, parent, parts, query);
        END IF;
        FOR orphan IN EXECUTE format($sql$
            SELECT %s AS key, orphan.source_row::text FROM (%s) orphan
            WHERE NOT orphan.waited AND orphan.plan_ctid NOT IN (SELECT unnest($1)) %s ORDER BY orphan.source_row$sql$,
            key_text, query,
            CASE WHEN upstream_keys IS NOT NULL THEN
                format('AND NOT EXISTS (SELECT FROM (%s) upstream (%s) WHERE (%2$s) = (%s))', upstream_keys, key_names, keys) END) USING passed_over
        LOOP
            PERFORM couplet.refuse(couple, 'unresolved_lookup', format('no row of %s has %s, so %s is unresolved', parent, orphan.key, to_json(target_column)),
                CASE WHEN unresolved IS NULL THEN 'add that row, or correct the delivery'
                     ELSE 'add that row, correct the delivery, or let such rows wait with unresolved: wait' END, ARRAY[orphan.source_row], target_column);
        END LOOP;
    END IF;
    EXECUTE format($sql$UPDATE pg_temp.couplet_plan_%s SET action = 'wait', reason = $1 WHERE ctid = ANY (ARRAY(SELECT plan_ctid FROM (%s) orphan))$sql$, couple, query)
    USING format('%s has no row for its %s', parent, to_json(target_column));
    RETURN true;
END $$;
