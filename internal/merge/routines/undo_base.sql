-- What an undo does with the base: it deletes rows through their entries, and it keeps the entries true where a row could not be taken back.

-- The parts of a handle, which is an expression of type text[], in the types that a couple's base has for them.
CREATE FUNCTION couplet.typed_handle(c couplet.couple_state, handle text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT string_agg(format('%s[%s]::%s', handle, number, field -> 'type' ->> 'plain'), ', ')
    FROM jsonb_path_query(c.layout, '$.fields[*] ? (@.role == "handle" || @.role == "value" && @.in_handle == true)') WITH ORDINALITY locator (field, number)
$$;

-- The condition that the entry base belongs to a reversal which meets another.
CREATE FUNCTION couplet.is_reversed(c couplet.couple_state, condition text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('(%s) IN (SELECT %s FROM pg_temp.couplet_reversals listed WHERE listed.couple_id = %s AND listed.relation = %s::regclass AND %s)',
                  c.runtime ->> 'locator', couplet.typed_handle(c, 'listed.handle'), c.id, c.target::oid, condition)
$$;

-- Deletes the rows that a run inserted, as if they had left upstream under missing: delete. So whatever would hold them then does now.
CREATE FUNCTION couplet.remove_inserted_rows(couples couplet.couple_state[], options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    parts constant couplet.reversal_part[] := couplet.untried_parts('delete');
    part couplet.reversal_part;
    c couplet.couple_state;
    deleting couplet.couple_state[];
    inserted text;
BEGIN
    FOREACH c IN ARRAY couples LOOP
        -- A row that was not there before belongs to none of the stream's couples.
        SELECT string_agg(CASE WHEN p.couple_id = c.id THEN couplet.is_reversed(c, p.among)
                               ELSE format('EXISTS (SELECT FROM pg_temp.couplet_reversals listed JOIN %s target ON %s WHERE %s AND %s)',
                                           c.target, p.matches, p.among, c.runtime ->> 'locates') END, ' OR ')
        INTO inserted FROM unnest(parts) p WHERE p.relation = c.target AND (p.couple_id = c.id OR (c.definition -> 'insert')::boolean);
        CONTINUE WHEN inserted IS NULL;
        PERFORM couplet.revisit(c.id, 'base', inserted);
        PERFORM couplet.temp_table('couplet_delta_' || c.id, c.runtime ->> 'delta_columns');
        EXECUTE format($sql$
            WITH held AS (UPDATE couplet.base_%1$s base SET state = 'held', revisit = false, leaving = false, reason = NULL WHERE %2$s RETURNING %3$s, slice)
            INSERT INTO pg_temp.couplet_delta_%1$s (%3$s, slice) TABLE held$sql$, c.id, inserted, couplet.identity_list(c));
        PERFORM couplet.analyze_base(c), couplet.analyze_if_resized(('pg_temp.couplet_delta_' || c.id)::regclass, couplet.identity_list(c) || ', slice', indexed => true);
        c.definition := c.definition || '{"missing": "delete"}';
        deleting := deleting || c;
    END LOOP;
    IF deleting IS NULL THEN
        RETURN;
    END IF;
    PERFORM couplet.delete_departures(deleting, options, last => true);

    FOREACH part IN ARRAY parts LOOP
        SELECT * INTO c FROM unnest(couples) WHERE id = part.couple_id;
        -- A row that had been deleted locally keeps its reversal, for its entry's sake, but has no reason.
        EXECUTE format($sql$
            UPDATE pg_temp.couplet_reversals listed
            SET tried_in = couplet.current_merge(), retry = base.state = 'held',
                reason = CASE base.state WHEN 'held' THEN 'it is held: ' || base.reason WHEN 'ceded' THEN 'another stream has the row' END
            FROM (SELECT ARRAY[%s]::text[] AS handle, state, reason FROM couplet.base_%s base WHERE state IN ('held', 'ceded', 'gone')) base
            WHERE %s AND base.handle = listed.handle$sql$, c.runtime ->> 'locator', c.id, part.among);
        EXECUTE format($sql$
            UPDATE pg_temp.couplet_reversals listed SET tried_in = couplet.current_merge(), retry = false, reason = 'the couple no longer has the row'
            WHERE %s AND EXISTS (SELECT FROM %s target WHERE %s AND (%s))$sql$, part.among, part.relation, part.matches, part.is_live);
        EXECUTE format('DELETE FROM pg_temp.couplet_reversals listed WHERE %s', part.among);
    END LOOP;
END $$;

-- What a trigger leaves in an unsynced cell, such as a counter, is no local data after an undo's update either.
-- This notes which cells had local data before the update, and couplet.remember_updated_rows follows once the merge is reversed.
CREATE FUNCTION couplet.note_updated_rows(c couplet.couple_state, part couplet.reversal_part) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        INSERT INTO pg_temp.couplet_updated_rows SELECT listed.couple_id, listed.relation, listed.key, listed.handle, %s
        FROM pg_temp.couplet_reversals listed JOIN %s target ON %s AND target.ctid = listed.row_ctid WHERE %s$sql$,
        coalesce(couplet.earlier_cells(c, NULL), $sql$'{}'::jsonb$sql$), c.target, part.matches, part.among);
END $$;

CREATE FUNCTION couplet.remember_updated_rows(couples couplet.couple_state[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    part record;
BEGIN
    FOR part IN SELECT DISTINCT couple_id, key FROM pg_temp.couplet_updated_rows LOOP
        PERFORM couplet.remember_cells(c, format($sql$
            (SELECT DISTINCT ON (handle) * FROM pg_temp.couplet_updated_rows WHERE couple_id = %s ORDER BY handle, ctid) listed
            JOIN %s target ON %s AND couplet.is_own(target.xmin) CROSS JOIN LATERAL (SELECT listed.unsynced) earlier$sql$,
            c.id, c.target, couplet.has_handle(c.target, part.key)), NULL)
        FROM unnest(couples) c WHERE c.id = part.couple_id;
    END LOOP;
    DELETE FROM pg_temp.couplet_updated_rows;
END $$;

-- Ends the deletes of one merge. The entries of the rows that stay are kept apart, since the base is about to be restored.
CREATE FUNCTION couplet.set_left_entries_aside(couples couplet.couple_state[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    c couplet.couple_state;
BEGIN
    FOR c IN SELECT * FROM unnest(couples) WHERE id IN (SELECT couple_id FROM pg_temp.couplet_reversals WHERE action = 'delete') LOOP
        EXECUTE format($sql$
            INSERT INTO pg_temp.couplet_left_entries (couple_id, image) SELECT $1, ROW(base.*)::text FROM couplet.base_%s base
            WHERE state IN ('held', 'ceded', 'gone') AND %s$sql$, c.id, couplet.is_reversed(c, $sql$listed.action = 'delete'$sql$)) USING c.id;
    END LOOP;
    WITH ended AS (DELETE FROM pg_temp.couplet_reversals WHERE action = 'delete' RETURNING *)
    INSERT INTO pg_temp.couplet_kept (couple_id, relation, key, handle, reason) SELECT couple_id, relation, key, handle, reason FROM ended;
END $$;

-- Ends an undo. A row that it left as a run wrote it must not pass for a local edit, so the next run takes that row up.
CREATE FUNCTION couplet.reconcile_base(c couplet.couple_state) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    unrestored constant text := couplet.is_reversed(c, $sql$listed.action = 'insert'$sql$);
    matches text;
    cell jsonb;
BEGIN
    IF EXISTS (SELECT FROM pg_temp.couplet_reversals WHERE couple_id = c.id AND action = 'insert') THEN
        PERFORM couplet.revisit(c.id, 'base', unrestored);
        EXECUTE format($sql$UPDATE couplet.base_%s base SET state = 'new', unset = $1, reason = 'an undo could not bring the row back' WHERE revisit AND %s$sql$, c.id, unrestored)
        USING couplet.cell_columns(c);
    END IF;
    IF EXISTS (SELECT FROM pg_temp.couplet_left_entries WHERE couple_id = c.id) THEN
        PERFORM couplet.add_left_entries(c);
    END IF;

    PERFORM couplet.recount_slices(c) WHERE EXISTS (SELECT FROM pg_temp.couplet_kept WHERE reason = couplet.erased());

    FOR matches, cell IN
        SELECT DISTINCT couplet.has_handle(relation, key), synced FROM pg_temp.couplet_reversals, jsonb_array_elements(c.runtime -> 'cells') synced
        WHERE action = 'update' AND relation = c.target AND wanted ? (synced ->> 'column')
    LOOP
        -- Where the undo meant to restore a local edit, the cell stays an override.
        PERFORM couplet.take_cell_as_base(c, cell, format($sql$
            pg_temp.couplet_reversals listed JOIN %1$s target ON %2$s
            WHERE listed.action = 'update' AND listed.relation = %3$s::regclass AND listed.wanted ? %4$L
              AND listed.wanted ->> %4$L IS NOT DISTINCT FROM %5$s$sql$, c.target, matches, c.target::oid, cell ->> 'column', couplet.left_in_cell(cell)));
    END LOOP;
END $$;

-- Gives the rows that an undo did not delete their entries. Where upstream had the row before the undone runs too, the next run merges it.
CREATE FUNCTION couplet.add_left_entries(c couplet.couple_state) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    identity constant text := couplet.identity_list(c);
    entries constant text := format($sql$
        SELECT DISTINCT ON (%2$s) * FROM (
            SELECT number AS "number:", (parsed).* FROM (
                SELECT number, image::couplet.base_%1$s AS parsed FROM pg_temp.couplet_left_entries WHERE couple_id = %1$s OFFSET 0) images) entry
        ORDER BY %2$s, "number:"$sql$, c.id, identity);
    is_left constant text := format('(%1$s) IN (SELECT %1$s FROM (%2$s) entry)', identity, entries);
    others constant text := (SELECT string_agg(quote_ident(name), ', ') FROM unnest(couplet.column_names(('couplet.base_' || c.id)::regclass)) name
                             WHERE name NOT IN ('state', 'revisit', 'reason'));
BEGIN
    PERFORM couplet.revisit(c.id, 'base', is_left);
    EXECUTE format($sql$
        INSERT INTO couplet.base_%1$s AS base (%2$s, state, reason) SELECT %2$s, state, reason FROM (%3$s) entry
        ON CONFLICT (%4$s) DO UPDATE SET (%2$s) = (SELECT %2$s FROM (SELECT excluded.*) entry),
            state = CASE WHEN NOT base.revisit THEN excluded.state WHEN excluded.state = 'gone' THEN 'excluded' ELSE 'synced' END,
            reason = CASE WHEN NOT base.revisit THEN excluded.reason END$sql$, c.id, others, entries, identity);
END $$;

-- An expression for the text that Couplet left in a cell, according to the entry base.
CREATE FUNCTION couplet.left_in_cell(cell jsonb) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT format('(CASE WHEN base.rewritten THEN base.%s ELSE base.%s END)::text COLLATE "default"', cell ->> 'stored', cell ->> 'name')
$$;

-- Makes a cell's present value its base, so that the next run gives it upstream's. The rows are a FROM list with target, and a WHERE.
CREATE FUNCTION couplet.take_cell_as_base(c couplet.couple_state, cell jsonb, target_rows text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    rows constant text := target_rows || ' AND ' || (c.runtime ->> 'locates');
BEGIN
    PERFORM couplet.revisit(c.id, 'base', format('EXISTS (SELECT FROM %s)', rows));
    -- A lookup is made again only if its key has changed.
    EXECUTE format('UPDATE couplet.base_%1$s base SET %2$s = target.%3$I%4$s, %5$s = target.%3$I%4$s, unset = array_remove(unset, %3$L)%6$s FROM %7$s',
        c.id, cell ->> 'name', cell ->> 'column', cell ->> 'to_field', cell ->> 'stored',
        (SELECT string_agg(format(', %s = NULL', input ->> 'name'), '') FROM jsonb_array_elements(c.runtime -> 'inputs') input
         WHERE input -> 'column' = cell -> 'column' AND input ->> 'name' LIKE '"key:%'), rows);
END $$;
