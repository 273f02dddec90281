-- Where a couple takes from upstream an id that the application also draws from a sequence, only a row that a couple gave is the one that upstream means.

-- The reason of a new upstream row that waits because a local row drew its handle from the target's sequence.
CREATE FUNCTION couplet.collision() RETURNS text
LANGUAGE sql IMMUTABLE AS $$ SELECT 'collision: a local row has the same generated id; give that row another, or state adopt on the couple' $$;

-- Makes the planned rows of a couple wait that would be attached to a local row by such an id, and reports whether there were any.
-- The query children is that of couplet.delay_orphans.
CREATE FUNCTION couplet.delay_children_of_local_rows(couple integer, options couplet.merge_options, parent regclass, parts text[], children text)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    id_column constant text := (SELECT min(runtime ->> 'generated_id') FROM couplet.couple_state WHERE target = parent AND runtime ->> 'generated_id' = ANY (parts));
    giver couplet.couple_state;
    given text;
    rows tid[];
    ids text[];
BEGIN
    IF id_column IS NULL THEN
        RETURN false;
    END IF;
    EXECUTE format('SELECT array_agg(plan_ctid), array_agg(DISTINCT parent.%I)::text[] FROM (%s) child JOIN %s parent ON %s WHERE child.attaches',
        id_column, children, parent,
        (SELECT string_agg(format('parent.%s = child.key_%s', couplet.as_key(parent, part), n), ' AND ') FROM unnest(parts) WITH ORDINALITY key (part, n)))
    INTO rows, ids;

    FOR giver IN SELECT * FROM couplet.couple_state WHERE target = parent AND (definition -> 'insert')::boolean AND runtime -> 'copied' ? id_column LOOP
        EXIT WHEN rows IS NULL;
        SELECT string_agg(format('given.%s = child.key_%s', giver.runtime -> 'copied' ->> part, n), ' AND ') INTO given
        FROM unnest(parts) WITH ORDINALITY key (part, n) WHERE part = id_column OR giver.definition -> 'handle' ? part;
        EXECUTE format($sql$
            SELECT array_agg(plan_ctid) FROM (%s) child WHERE plan_ctid IN (SELECT unnest($1)) AND NOT EXISTS (SELECT FROM (%s) given WHERE %s)$sql$,
            children, couplet.given_rows(giver, couple, options, parts, id_column), given) INTO rows USING rows, ids;
    END LOOP;
    IF rows IS NULL THEN
        RETURN false;
    END IF;
    EXECUTE format($sql$UPDATE pg_temp.couplet_plan_%s SET action = 'wait', reason = $1 WHERE ctid = ANY ($2)$sql$, couple)
    USING format('a local row of %s has its parent''s generated id; give that row another, or state adopt on the couple of %1$s', parent), rows;
    RETURN true;
END $$;

-- A query for some columns of the rows that a couple has inserted or adopted, as they stand at the turn of the couple planning.
-- It may leave out those whose id is not in $2.
CREATE FUNCTION couplet.given_rows(c couplet.couple_state, planning integer, options couplet.merge_options, parts text[], id_column text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT concat_ws(' UNION ALL ',
        format($sql$SELECT %s FROM couplet.base_rows(%s, NULL::couplet.base_%2$s, %3$L, $2) WHERE state NOT IN ('new', 'gone')$sql$,
               list, c.id, c.runtime -> 'copied' ->> id_column),
        -- Until a couple has been written, the derived base of a changed row is only in its delta.
        CASE WHEN (c.layout -> 'derived')::boolean AND c.id = ANY (options.unwritten || planning) THEN
            format('SELECT %s FROM pg_temp.couplet_delta_%s WHERE base_slice IS NOT NULL AND (%s) NOT IN (SELECT %3$s FROM couplet.base_%2$s)',
                   list, c.id, couplet.identity_list(c)) END,
        CASE WHEN c.id = planning THEN format($sql$SELECT %s FROM pg_temp.couplet_plan_%s WHERE action IN ('update', 'none')$sql$, list, c.id) END)
    FROM (SELECT string_agg(c.runtime -> 'copied' ->> part, ', ') AS list FROM unnest(parts) part) copied
$$;

-- The columns that a couple copies from upstream, and that refer to a generated id by another couple's referenced_by.
CREATE FUNCTION couplet.keyless_parents(couple integer) RETURNS TABLE (parent regclass, take text, field text, verdict text)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT other.target, reference ->> 'take', c.runtime -> 'copied' ->> (reference ->> 'column'),
           (SELECT cell ->> 'verdict' FROM jsonb_array_elements(c.runtime -> 'cells') cell WHERE cell -> 'column' = reference -> 'column')
    FROM couplet.couple_state c, couplet.couple_state other, jsonb_array_elements(other.runtime -> 'referenced_by') reference
    WHERE c.id = couple AND to_regclass(reference ->> 'child') = c.target
      AND EXISTS (SELECT FROM jsonb_array_elements(c.runtime -> 'inputs') input WHERE input ->> 'name' = c.runtime -> 'copied' ->> (reference ->> 'column'))
      AND EXISTS (SELECT FROM couplet.couple_state WHERE target = other.target AND runtime -> 'generated_id' = reference -> 'take');
END $$;

-- Does for those what a couple's check_plan does for its lookups and foreign keys. They are not known when that is generated.
CREATE FUNCTION couplet.delay_keyless_children(couple integer, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM couplet.delay_children_of_local_rows(couple, options, parent, ARRAY[take], format($sql$
        SELECT ctid AS plan_ctid, %s AS key_1, action = 'insert' OR %s AS attaches FROM pg_temp.couplet_plan_%s WHERE action IN ('insert', 'update', 'none')$sql$,
        field, coalesce(verdict || $sql$ = 'write'$sql$, $sql$coalesce(was, 'new') = 'new'$sql$), couple))
    FROM couplet.keyless_parents(couple);
END $$;
