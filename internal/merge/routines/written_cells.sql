-- What on_insert, missing.set or a trigger leaves in an unsynced cell is known only from the row itself, just after the write.
-- couplet.note_local_cells comes before a plan is applied, and couplet.remember_written_cells after.

-- The settings make the text of a value the same for every stream.
CREATE FUNCTION couplet.cell_digest(name text, value anyelement) RETURNS uuid
LANGUAGE plpgsql STABLE SET timezone = 'UTC' SET bytea_output = hex AS $$
BEGIN
    RETURN md5(length(name) || name || value::text)::uuid;
END $$;

-- An expression for the key of the row target in couplet.written_cells.
CREATE FUNCTION couplet.row_key(c couplet.couple_state) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT format($sql$couplet.cell_digest('', ROW(%s))$sql$, string_agg(format('target.%I', name), ', '))
            FROM jsonb_array_elements_text(c.definition -> 'handle') name);
END $$;

-- A condition that joins the row target to the rows written of couplet.written_cells, or NULL if the couples have none.
CREATE FUNCTION couplet.remembered_rows(couples couplet.couple_state[]) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT string_agg(format('written.couple_id = %s AND written.row_key = %s', c.id, couplet.row_key(c)), ' OR ')
            FROM unnest(couples) c WHERE couplet.has_written_cells(c.id));
END $$;

CREATE FUNCTION couplet.has_written_cells(couple integer) RETURNS boolean
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
    RETURN EXISTS (SELECT FROM couplet.written_cells WHERE couple_id = couple);
END $$;

-- Whether a trigger or a rule can change what an insert or an update stores.
CREATE FUNCTION couplet.has_triggers(rel regclass) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
DECLARE
    tables constant oid[] := couplet.table_and_descendants(rel);
BEGIN
    RETURN EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ANY (tables) AND NOT tgisinternal AND tgenabled <> 'D' AND tgtype & 20 <> 0) -- 4 is INSERT and 16 UPDATE
        OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = rel AND ev_type IN ('2', '3'));
END $$;

-- The names of the columns in which an insert, or an update, can leave a value that must be remembered. NULL is any column.
CREATE FUNCTION couplet.columns_to_remember(c couplet.couple_state, inserting boolean) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE WHEN NOT couplet.has_triggers(c.target) THEN ARRAY(
        SELECT mapping ->> 'column' FROM jsonb_array_elements(c.definition -> 'on_insert') mapping WHERE inserting AND mapping ?| '{from,sql}'
        UNION ALL SELECT jsonb_array_elements(c.definition -> 'set') ->> 'column') END;
END $$;

-- Notes the local data of the rows that a plan will update, which stays local whatever the update makes of it.
CREATE FUNCTION couplet.note_local_cells(c couplet.couple_state) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    names constant text[] := couplet.columns_to_remember(c, inserting => false);
    cells text;
BEGIN
    IF names = '{}' THEN
        RETURN;
    END IF;
    PERFORM couplet.temp_table('couplet_local_cells_' || c.id, 'plan_key uuid, digests jsonb');
    SELECT string_agg(format('[%1$L, CASE WHEN %2$s THEN couplet.cell_digest(%1$L, %3$s)::text END]', name, is_local, cell), ', ') INTO cells
    FROM couplet.local_columns(c) WHERE names IS NULL OR name = ANY (names);
    IF cells IS NOT NULL THEN
        EXECUTE format($sql$
            INSERT INTO pg_temp.couplet_local_cells_%1$s
            SELECT couplet.cell_digest('', ROW(%2$s)), jsonb_strip_nulls(jsonb_object(ARRAY[%3$s]))
            FROM pg_temp.couplet_plan_%1$s base JOIN %4$s target ON %5$s WHERE base.action = 'update'$sql$,
            c.id, c.runtime ->> 'locator', cells, c.target, c.runtime ->> 'locates');
    END IF;
END $$;

-- Remembers what the rows of a plan have in their unsynced cells now that it is applied, except where they had local data.
CREATE FUNCTION couplet.remember_written_cells(c couplet.couple_state, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    names constant text[] := couplet.columns_to_remember(c, inserting => true);
    written text;
    cells text;
BEGIN
    IF names = '{}' THEN
        RETURN;
    END IF;
    written := CASE WHEN options.first_load THEN format('couplet.couple_%s_upstream()', c.id)
                    ELSE format('(SELECT * FROM pg_temp.couplet_plan_%s WHERE action = ANY (%L))', c.id,
                                CASE WHEN names IS NULL OR c.definition ? 'set' THEN '{insert,update}' ELSE '{insert}' END) END;
    written := format('%s base JOIN %s target ON %s ', written, c.target, c.runtime ->> 'locates') ||
        CASE WHEN names IS NULL OR c.definition ? 'set'
             THEN format($sql$LEFT JOIN pg_temp.couplet_local_cells_%s earlier ON earlier.plan_key = couplet.cell_digest('', ROW(%s))$sql$, c.id, c.runtime ->> 'locator')
             ELSE 'CROSS JOIN (SELECT NULL::jsonb AS digests) earlier' END;
    IF names IS NULL THEN
        PERFORM couplet.find_trigger_timestamps(c, written);
    END IF;
    SELECT string_agg(format('CASE WHEN earlier.digests -> %1$L IS NULL AND %2$s THEN couplet.cell_digest(%1$L, %3$s) END', name, is_filled, cell), ', ') INTO cells
    FROM couplet.local_columns(c) WHERE names IS NULL OR name = ANY (names);
    IF cells IS NOT NULL THEN
        EXECUTE format($sql$
            INSERT INTO couplet.written_cells AS known
            SELECT $1, %s, found.digests FROM %s, LATERAL (SELECT array_remove(ARRAY[%s], NULL) AS digests OFFSET 0) found WHERE found.digests <> '{}'
            ON CONFLICT (couple_id, row_key) DO UPDATE SET digests = excluded.digests WHERE known.digests <> excluded.digests$sql$,
            couplet.row_key(c), written, cells) USING c.id;
    END IF;
END $$;

-- Finds the columns, such as updated_at, that a trigger has just set to the current time. Any edit of a row moves those,
-- also one that is taken back, so they are local data in no row. A day's margin covers a column that has another zone's time.
CREATE FUNCTION couplet.find_trigger_timestamps(c couplet.couple_state, written text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    found_names text;
BEGIN
    SELECT string_agg(format($sql$
        CASE WHEN bool_or(%2$s > now() - interval '23 hours' AND %2$s < clock_timestamp() + interval '23 hours'
                          AND earlier.digests ->> %1$L IS DISTINCT FROM couplet.cell_digest(%1$L, %2$s)::text AND %3$s) THEN %1$L END$sql$, name, cell, is_local), ', ')
    INTO found_names FROM couplet.local_columns(c)
    WHERE type IN ('timestamp'::regtype, 'timestamptz'::regtype)
      AND NOT EXISTS (SELECT FROM couplet.couple_state other WHERE other.target = c.target AND other.runtime -> 'written' ? local_columns.name);
    IF found_names IS NOT NULL THEN
        EXECUTE format($sql$
            INSERT INTO couplet.trigger_timestamps SELECT $1, unnest(array_remove(ARRAY[%s], NULL)) FROM %s ON CONFLICT DO NOTHING$sql$,
            found_names, written) USING c.id;
    END IF;
END $$;
