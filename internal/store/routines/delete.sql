-- Deletes the held rows that nothing keeps any longer, for several couples at once,
-- so that rows which refer only to each other go together.
CREATE OR REPLACE FUNCTION couplet.delete_departed(candidates couplet.couple_state[], options jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    c couplet.couple_state;
    couples couplet.couple_state[] := '{}';
    ids integer[] := '{}';
    locking boolean;
    forced boolean;
    any_held boolean;
    deletes text[];
    counts text[];
BEGIN
    FOREACH c IN ARRAY candidates LOOP
        EXECUTE format('SELECT EXISTS (SELECT FROM couplet.base_%1$s WHERE state = ''held'') AND couplet.couple_%1$s_forget()', c.id) INTO any_held;
        IF any_held THEN
            couples := couples || c;
            ids := ids || c.id;
        END IF;
    END LOOP;
    IF ids = '{}' THEN
        RETURN;
    END IF;
    PERFORM couplet.scratch('couplet_departing', 'couple_id integer, entry tid, home oid, place tid, handle text[], reason text', true);
    DELETE FROM pg_temp.couplet_departing WHERE couple_id = ANY (ids);

    -- The first look spares the rows that stay a lock. The second is under locks, and in later statements
    -- than took them, so it sees every edit and every referring row that was committed meanwhile.
    FOREACH locking IN ARRAY ARRAY[false, true] LOOP
        FOREACH c IN ARRAY couples LOOP
            EXECUTE format('SELECT couplet.couple_%s_examine($1, $2)', c.id) USING options, locking;
        END LOOP;
        PERFORM couplet.refresh_statistics('pg_temp.couplet_departing', 'place, home, entry, couple_id, reason', true);
        IF NOT options ? 'release' OR options #> '{release,column}' IS NOT NULL THEN
            PERFORM couplet.hold_local_data(x) FROM unnest(couples) x WHERE x.definition ->> 'missing' = 'delete';
        END IF;
        -- A forced delete waits for the last phase, by which the rows that move elsewhere have done so.
        PERFORM couplet.hold_referenced(ARRAY(
            SELECT x FROM unnest(couples) x WHERE x.definition ->> 'missing' = 'delete' OR NOT options ? 'last' OR options ? 'release'), ids);
        EXIT WHEN NOT EXISTS (SELECT FROM pg_temp.couplet_departing WHERE couple_id = ANY (ids) AND reason IS NULL);
    END LOOP;

    FOREACH c IN ARRAY couples LOOP
        CONTINUE WHEN NOT EXISTS (SELECT FROM pg_temp.couplet_departing WHERE couple_id = c.id AND reason IS NULL);
        deletes := deletes || format('
            deleted_%1$s AS (DELETE FROM %2$s t USING pg_temp.couplet_departing d
                             WHERE d.couple_id = %1$s AND d.reason IS NULL AND t.tableoid = d.home AND t.ctid = d.place RETURNING d.*),
            forgotten_%1$s AS (DELETE FROM couplet.base_%1$s WHERE ctid = ANY (ARRAY(SELECT entry FROM deleted_%1$s)))', c.id, c.target);
        counts := counts || format('SELECT * FROM deleted_%s', c.id);
        forced := c.definition ->> 'missing' = 'force' AND options ? 'last';
        IF forced OR EXISTS (SELECT FROM couplet.couple_state WHERE target = c.target AND id <> c.id) THEN
            PERFORM couplet.disown(c.target, array_agg(home), array_agg(place), NULL, options, c.id, forced)
            FROM pg_temp.couplet_departing WHERE couple_id = c.id AND reason IS NULL;
        END IF;
    END LOOP;
    IF deletes IS NOT NULL THEN
        EXECUTE format('WITH %s, deleted AS (%s),
            shown AS (INSERT INTO pg_temp.couplet_changes (couple_id, action, handle) SELECT couple_id, ''delete'', handle FROM deleted ORDER BY handle LIMIT $1)
            INSERT INTO pg_temp.couplet_tally (couple_id, deleted) SELECT couple_id, count(*) FROM deleted GROUP BY couple_id',
            array_to_string(deletes, ','), array_to_string(counts, ' UNION ALL ')) USING couplet.most_shown(options);
    END IF;
    FOREACH c IN ARRAY couples LOOP
        EXECUTE format('UPDATE couplet.base_%s b SET reason = coalesce(d.reason, $2) FROM pg_temp.couplet_departing d
                        WHERE d.couple_id = $1 AND b.ctid = d.entry AND coalesce(d.reason, $2) IS DISTINCT FROM b.reason', c.id)
        USING c.id, 'a trigger kept it from being deleted';
    END LOOP;
    IF options ?& '{plan,last}' THEN
        INSERT INTO pg_temp.couplet_changes (couple_id, action, handle, reason)
        SELECT couple_id, 'hold', handle, reason FROM pg_temp.couplet_departing WHERE couple_id = ANY (ids) AND reason IS NOT NULL ORDER BY handle;
    END IF;
END $$;

-- Tells the other couples on a table that rows are about to be deleted or, if cells are named, blanked,
-- so that they do not take it for a local edit. With cascading, it follows the foreign keys that will act.
CREATE OR REPLACE FUNCTION couplet.disown(rel regclass, homes oid[], places tid[], cells text[], options jsonb, but integer, cascading boolean)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    other integer;
    r record;
    child_homes oid[];
    child_places tid[];
BEGIN
    FOR other IN SELECT id FROM couplet.couple_state WHERE target = rel AND id IS DISTINCT FROM but LOOP
        PERFORM couplet.lock_table(rel, true);
        EXECUTE format('SELECT couplet.couple_%s_disown($1, $2, $3, $4)', other) USING options, homes, places, cells;
    END LOOP;
    FOR r IN SELECT * FROM couplet.references_to(rel) WHERE cascading AND cells IS NULL AND action IN ('c', 'n', 'd') LOOP
        EXECUTE format('SELECT array_agg(c.tableoid), array_agg(c.ctid)
                        FROM unnest($1, $2) d (home, place) JOIN %s p ON p.tableoid = d.home AND p.ctid = d.place JOIN %s c ON %s
                        WHERE (c.tableoid, c.ctid) NOT IN (SELECT home, place FROM pg_temp.couplet_departing WHERE reason IS NULL)',
                       rel, r.child, r.condition)
        INTO child_homes, child_places USING homes, places;
        CONTINUE WHEN child_homes IS NULL;
        IF r.action = 'c' THEN -- Listing them ends the walk where references form a cycle.
            INSERT INTO pg_temp.couplet_departing (home, place) SELECT * FROM unnest(child_homes, child_places);
        END IF;
        PERFORM couplet.disown(r.child, child_homes, child_places, CASE WHEN r.action <> 'c' THEN r.columns END, options, NULL, true);
    END LOOP;
END $$;

-- Whether rows that have left can be deleted at once: nothing but the row itself can hold one, and no guard is likely to undo it.
CREATE OR REPLACE FUNCTION couplet.may_sweep_away(couple integer, options jsonb, removed regclass) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    c couplet.couple_state;
    leaving bigint;
BEGIN
    IF pg_relation_size(removed) = 0 THEN
        RETURN false;
    END IF;
    SELECT * INTO c FROM couplet.couple_state WHERE id = couple;
    IF c.remapped OR EXISTS (SELECT FROM couplet.rejected_rows WHERE table_id = c.stream_id)
       OR (SELECT relhasrules OR relhassubclass OR relispartition FROM pg_class WHERE oid = c.target)
       OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.target AND tgtype & 8 <> 0) -- on DELETE, as a foreign key to the table has too
       OR EXISTS (SELECT FROM couplet.couple_state o, jsonb_array_elements(o.runtime -> 'lookups') l WHERE to_regclass(l ->> 'parent') = c.target) THEN
        RETURN false;
    END IF;
    EXECUTE format('SELECT (SELECT count(*) FROM %s) - (SELECT count(*) FROM pg_temp.couplet_arrived_%s)', removed, couple) INTO leaving;
    RETURN options ? 'allow_deletes' OR leaving <= (c.definition #>> '{max_delete,amount}')::numeric * CASE
        WHEN c.definition -> 'max_delete' ? 'percent' THEN (SELECT coalesce(sum(known), 0) / 100 FROM couplet.slice_state WHERE couple_id = couple) ELSE 1 END;
END $$;
