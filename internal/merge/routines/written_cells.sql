-- What on_insert, missing.set or a trigger leaves in an unsynced cell is known only from the row itself, just after the write.
-- couplet.note_local_cells comes before a plan is applied, and couplet.remember_written_cells after.

-- The settings make the text of a value the same for every stream. The name has digits of its own, so that a column can be renamed.
CREATE FUNCTION couplet.cell_digest(name text, value anyelement) RETURNS uuid
LANGUAGE plpgsql STABLE SET timezone = 'UTC' SET bytea_output = hex AS $$
BEGIN
    RETURN (left(md5(name), 8) || right(md5(value::text), 24))::uuid;
END $$;

-- The text that couplet.cell_digest takes of a value.
CREATE FUNCTION couplet.cell_text(value anyelement) RETURNS text
LANGUAGE sql STABLE SET timezone = 'UTC' SET bytea_output = hex AS $$ SELECT value::text $$;

CREATE FUNCTION couplet.rename_written_cells(couple integer, old_name text, new_name text) RETURNS void
LANGUAGE sql AS $$
    UPDATE couplet.written_cells
    SET digests = ARRAY(SELECT regexp_replace(digest::text, '^' || left(md5(old_name), 8), left(md5(new_name), 8))::uuid FROM unnest(digests) digest)
    WHERE couple_id = couple AND EXISTS (SELECT FROM unnest(digests) digest WHERE left(digest::text, 8) = left(md5(old_name), 8))
$$;

-- An expression for the key of the row target in couplet.written_cells, given the names of a couple's handle.
CREATE FUNCTION couplet.row_key(handle jsonb) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT format($sql$couplet.cell_digest('', ROW(%s))$sql$, string_agg(format('target.%I', name), ', ')) FROM jsonb_array_elements_text(handle) name);
END $$;

CREATE FUNCTION couplet.row_key(c couplet.couple_state) RETURNS text
LANGUAGE sql STABLE AS $$ SELECT couplet.row_key(c.definition -> 'handle') $$;

-- Follows a change of a couple's handle. The keys are expressions over the row target of a table.
CREATE FUNCTION couplet.rekey_written_cells(couple integer, target regclass, old_key text, new_key text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM couplet.temp_table('couplet_rekeyed', 'row_key uuid, digests uuid[]');
    EXECUTE format($sql$
        WITH old AS (DELETE FROM couplet.written_cells WHERE couple_id = $1 RETURNING *)
        INSERT INTO pg_temp.couplet_rekeyed SELECT %s, old.digests FROM %s target JOIN old ON old.row_key = %s$sql$,
        new_key, target, old_key) USING couple;
    INSERT INTO couplet.written_cells SELECT couple, * FROM pg_temp.couplet_rekeyed ON CONFLICT DO NOTHING;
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

-- An expression that describes the row target before a write, as JSON: local names its columns that have local data, and times has its timestamps.
-- It is NULL itself if none of the columns can have local data.
CREATE FUNCTION couplet.earlier_cells(c couplet.couple_state, names text[]) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT format($sql$jsonb_build_object('local', ARRAY[%s], 'times', jsonb_object(ARRAY[%s]::text[]))$sql$,
                      string_agg(format('CASE WHEN %s THEN %L END', is_local, name), ', '),
                      string_agg(format('%L, extract(epoch FROM %s)::text', name, cell), ', ') FILTER (WHERE couplet.is_timestamp(type)))
        FROM couplet.local_columns(c, with_trigger_timestamps => true) WHERE names IS NULL OR name = ANY (names) HAVING count(*) > 0);
END $$;

CREATE FUNCTION couplet.is_timestamp(type regtype) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT type IN ('timestamp'::regtype, 'timestamptz'::regtype) $$;

-- A condition that the write has set a timestamp to the current time. A day's margin covers a column that has another zone's time.
CREATE FUNCTION couplet.was_set_to_now(name text, cell text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format($sql$(%2$s BETWEEN now() - interval '23 hours' AND clock_timestamp() + interval '23 hours'
                        AND earlier.unsynced -> 'times' ->> %1$L IS DISTINCT FROM extract(epoch FROM %2$s)::text) IS TRUE$sql$, name, cell)
$$;

-- Describes the rows that a plan will update.
CREATE FUNCTION couplet.note_local_cells(c couplet.couple_state) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    names constant text[] := couplet.columns_to_remember(c, inserting => false);
    cells text;
BEGIN
    IF names = '{}' THEN
        RETURN;
    END IF;
    PERFORM couplet.temp_table('couplet_local_cells_' || c.id, 'plan_key uuid, unsynced jsonb');
    cells := couplet.earlier_cells(c, names);
    IF cells IS NOT NULL THEN
        EXECUTE format($sql$
            INSERT INTO pg_temp.couplet_local_cells_%1$s SELECT couplet.cell_digest('', ROW(%2$s)), %3$s
            FROM pg_temp.couplet_plan_%1$s base JOIN %4$s target ON %5$s WHERE base.action = 'update'$sql$,
            c.id, c.runtime ->> 'locator', cells, c.target, c.runtime ->> 'locates');
    END IF;
END $$;

-- Remembers the unsynced cells of the rows of a plan, now that it is applied.
CREATE FUNCTION couplet.remember_written_cells(c couplet.couple_state, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    names constant text[] := couplet.columns_to_remember(c, inserting => true);
    written text;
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
             ELSE 'CROSS JOIN (SELECT NULL::jsonb AS unsynced) earlier' END;
    IF names IS NULL THEN
        PERFORM couplet.find_trigger_timestamps(c, written);
    END IF;
    PERFORM couplet.remember_cells(c, written, names);
END $$;

-- Remembers what some rows have in their unsynced cells. The FROM list written joins each row target to earlier.unsynced, which is NULL after an insert.
-- Local data stays local whatever the write made of it, unless that is the current time.
CREATE FUNCTION couplet.remember_cells(c couplet.couple_state, written text, names text[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    cells text;
BEGIN
    SELECT string_agg(format($sql$CASE WHEN ((earlier.unsynced -> 'local' ? %1$L) IS NOT TRUE OR %2$s) AND %3$s THEN couplet.cell_digest(%1$L, %4$s) END$sql$,
                             name, CASE WHEN couplet.is_timestamp(type) THEN couplet.was_set_to_now(name, cell) ELSE 'false' END, is_filled, cell), ', ')
    INTO cells FROM couplet.local_columns(c) WHERE names IS NULL OR name = ANY (names);
    IF cells IS NOT NULL THEN
        EXECUTE format($sql$
            INSERT INTO couplet.written_cells AS known
            SELECT DISTINCT ON (2) $1, %s, found.digests FROM %s, LATERAL (SELECT array_remove(ARRAY[%s], NULL) AS digests OFFSET 0) found WHERE found.digests <> '{}'
            ON CONFLICT (couple_id, row_key) DO UPDATE SET digests = excluded.digests WHERE known.digests <> excluded.digests$sql$,
            couplet.row_key(c), written, cells) USING c.id;
    END IF;
END $$;

-- Finds the columns, such as updated_at, that a trigger sets to the time of every insert or of every update. They are local data in no row.
-- A trigger may fill a column only in some rows, or only while it is NULL, so only an update that replaces a value counts, and one exception is final.
CREATE FUNCTION couplet.find_trigger_timestamps(c couplet.couple_state, written text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    seen text;
BEGIN
    SELECT string_agg(format($sql$
        ROW($1, %1$L, bool_and(%3$s) FILTER (WHERE earlier.unsynced IS NULL),
            bool_and(CASE WHEN %3$s THEN nullif(earlier.unsynced -> 'times' ->> %1$L IS NOT NULL, false)
                          WHEN %2$s BETWEEN now() - interval '1 second' AND clock_timestamp() + interval '1 second' THEN NULL -- It had this time already.
                          ELSE false END) FILTER (WHERE earlier.unsynced IS NOT NULL))::couplet.trigger_timestamps$sql$,
        name, cell, couplet.was_set_to_now(name, cell)), ', ')
    INTO seen FROM couplet.local_columns(c, with_trigger_timestamps => true)
    WHERE couplet.is_timestamp(type)
      AND NOT EXISTS (SELECT FROM couplet.couple_state other WHERE other.target = c.target AND other.runtime -> 'written' ? local_columns.name);
    IF seen IS NOT NULL THEN
        EXECUTE format($sql$
            INSERT INTO couplet.trigger_timestamps AS known SELECT * FROM unnest((SELECT ARRAY[%s] FROM %s))
            ON CONFLICT (couple_id, name) DO UPDATE SET on_insert = least(known.on_insert, excluded.on_insert), on_update = least(known.on_update, excluded.on_update)$sql$,
            seen, written) USING c.id;
    END IF;
END $$;
