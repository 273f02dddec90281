-- Removes one row's values from Couplet's own tables. None of that is journaled, or the journal would have them again.

-- The handle has the target's values as text, and journaled says whether the journal has changes of the row.
-- Returns notices about what may still hold them.
CREATE FUNCTION couplet.erase(couple integer, handle text[], journaled boolean) RETURNS text[]
LANGUAGE plpgsql
SET search_path = pg_catalog SET timezone = 'UTC' SET datestyle = 'ISO, YMD' SET intervalstyle = postgres SET extra_float_digits = 1
SET jit = off SET work_mem = '256MB' SET row_security = off AS $$
DECLARE
    c constant couplet.couple_state := (SELECT x FROM couplet.couple_state x WHERE id = couple);
    stream_table constant couplet.table_state := (SELECT t FROM couplet.table_state t WHERE id = c.table_id);
    own_table constant boolean := stream_table.managed AND NOT c.definition ? 'from';
    base constant regclass := 'couplet.base_' || c.id;
    typed constant text := couplet.typed_handle(c, format('(%L::text[])', handle));
    is_row constant text := format('(%s) = (%s)', c.runtime ->> 'locator', typed);
    identities text[];
    is_record text;
    entry record;
    stays boolean;
    has_record boolean;
BEGIN
    PERFORM couplet.use_settings(c), couplet.require_grants(ARRAY[c.id]);
    identities := couplet.identities_ever(c, stream_table, typed);
    SELECT format('ROW(%s)::text COLLATE "default" = ANY (%L)', string_agg(input ->> 'expr', ', ' ORDER BY number), identities) INTO is_record
    FROM jsonb_array_elements_text(c.runtime -> 'identity') WITH ORDINALITY identity (name, number)
    JOIN jsonb_array_elements(c.runtime -> 'inputs') input ON input ->> 'name' = name;
    EXECUTE format($sql$
        SELECT count(*) > 0 AS known, coalesce(bool_or(state IN ('new', 'synced', 'excluded')), false) AS upstream,
               EXISTS (SELECT FROM %s target, couplet.couple_%s_base() base WHERE %s AND %s) AS present
        FROM couplet.couple_%2$s_base() WHERE %3$s$sql$, c.target, c.id, is_row, c.runtime ->> 'locates') INTO entry;

    stays := entry.upstream AND entry.present;
    IF own_table THEN -- The couple's where may leave a record out.
        EXECUTE format('SELECT EXISTS (SELECT FROM %1$s %2$s WHERE %3$s UNION ALL SELECT FROM (%4$s) %2$s WHERE %3$s)', couplet.relation_of(stream_table),
                       c.runtime ->> 'alias', is_record, couplet.journaled_rows(couplet.relation_of(stream_table), 'true')) INTO has_record;
    END IF;
    IF true <> ALL (ARRAY[couplet.erase_rejects(c, handle), couplet.erase_from_history(c, handle), entry.known, journaled, has_record IS TRUE]) THEN
        PERFORM couplet.fail(c.id, format('neither the couple nor its journal has a row with the handle %s', array_to_string(handle, ', ')), 'check the handle', 'CP004');
    END IF;
    PERFORM couplet.keep_from_undo(c, stream_table, is_row, CASE WHEN own_table THEN is_record END) WHERE stays;
    PERFORM couplet.erase_images(base, NULL, is_row);
    PERFORM couplet.erase_images(couplet.relation_of(stream_table), c.runtime ->> 'alias', is_record) WHERE own_table;
    PERFORM couplet.erase_rows('couplet.waiting_updates', format('couple_id = %s AND identity = ANY (%L)', c.id, identities), keep => stays);
    PERFORM couplet.erase_rows('couplet.conflicting_cells', format('couple_id = %s AND handle = %L', c.id, handle), keep => stays);
    PERFORM couplet.erase_records(c, stream_table, is_record) WHERE own_table AND NOT stays;
    PERFORM couplet.erase_entry(c, is_row) WHERE NOT stays;
    PERFORM couplet.erase_unused_keys(stream_table);

    IF stays THEN
        RETURN ARRAY[format('%s and upstream still have the row, so what upstream last said of it stays; to erase that too, delete the row and erase again', c.target)];
    END IF;
    RETURN array_remove(ARRAY[
        CASE WHEN entry.present THEN format('%s still has the row, which erase does not change', c.target) END,
        CASE WHEN entry.upstream THEN 'upstream still had the row, and a delivery that has it stores its values again' END,
        CASE WHEN NOT own_table THEN format('the couple reads %s, which erase does not change',
                                            CASE WHEN c.definition ? 'from' THEN 'its from' ELSE couplet.relation_of(stream_table)::text END) END], NULL)
        || ARRAY(SELECT format('the couple %s.%s may have values of the row too', s.name, other.name)
                 FROM couplet.couple_state other JOIN couplet.stream_state s ON s.id = other.stream_id
                 WHERE other.id <> c.id AND (other.target = c.target OR other.table_id = c.table_id) ORDER BY other.id);
END $$;

-- The identities, each as the text of a row, that a row has or has had in the base, the stream table or the journal.
CREATE FUNCTION couplet.identities_ever(c couplet.couple_state, stream_table couplet.table_state, typed_handle text, OUT identities text[])
LANGUAGE plpgsql AS $$
DECLARE
    rows text[] := ARRAY[format('couplet.couple_%s_base()', c.id), format('(%s)', couplet.journaled_rows(('couplet.base_' || c.id)::regclass, 'true'))];
BEGIN
    IF NOT (c.runtime -> 'handle_has_lookups')::boolean THEN
        rows := rows || format('(SELECT * FROM (SELECT %s) given (%s))', typed_handle, c.runtime ->> 'locator');
    END IF;
    IF (c.layout -> 'derived')::boolean THEN
        PERFORM couplet.provide_journaled_records(stream_table);
        rows := rows || format('couplet.couple_%s_removed()', c.id);
    END IF;
    EXECUTE (SELECT format('SELECT ARRAY(%s)', string_agg(format(
                 'SELECT ROW(%s)::text FROM %s entry WHERE (%s) = (%s)', couplet.identity_list(c), source, c.runtime ->> 'locator', typed_handle), ' UNION '))
             FROM unnest(rows) source) INTO identities;
END $$;

-- Gives the couples' functions named removed the records that the journal has of a stream table.
CREATE FUNCTION couplet.provide_journaled_records(stream_table couplet.table_state) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM couplet.provide_removed_rows(couplet.options_for_table(NULL, stream_table.id));
    EXECUTE format('INSERT INTO pg_temp.couplet_removed_%s SELECT %s FROM (%s) journaled', stream_table.id,
        (SELECT string_agg(quote_ident(name), ', ') FROM unnest(couplet.column_names(couplet.relation_of(stream_table))) name),
        couplet.journaled_rows(couplet.relation_of(stream_table), 'true'));
END $$;

-- Deletes what lookups gave for the keys that no record has any more, in a stream table or in the journal.
CREATE FUNCTION couplet.erase_unused_keys(stream_table couplet.table_state) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    memo record;
    unused text[];
BEGIN
    FOR memo IN
        SELECT c, pg_class.oid::regclass AS rel, (
            SELECT format('ROW(%s)::text COLLATE "default"', string_agg(quote_ident(name), ', '))
            FROM unnest(couplet.column_names(pg_class.oid)) name WHERE name LIKE 'key:%') AS key
        FROM couplet.couple_state c JOIN pg_class ON relnamespace = 'couplet'::regnamespace AND relkind = 'r' AND relname ~ format('^base_%s_lookup_', c.id)
        WHERE table_id = stream_table.id
    LOOP
        PERFORM couplet.provide_journaled_records(stream_table), couplet.use_settings(memo.c);
        EXECUTE format($sql$
            SELECT ARRAY(SELECT %1$s FROM %2$s UNION SELECT %1$s FROM (%3$s) journaled
                         EXCEPT SELECT %1$s FROM couplet.couple_%4$s_base() EXCEPT SELECT %1$s FROM couplet.couple_%4$s_removed())$sql$,
            memo.key, memo.rel, couplet.journaled_rows(memo.rel, 'true'), (memo.c).id) INTO unused;
        PERFORM couplet.erase_rows(memo.rel, format('%s = ANY (%L)', memo.key, unused));
    END LOOP;
END $$;

-- Keeps an undo from taking away the entry and the records of a row that stays, since it could put no earlier ones in their place.
CREATE FUNCTION couplet.keep_from_undo(c couplet.couple_state, stream_table couplet.table_state, is_row text, is_record text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM couplet.revisit(c.id, 'base', is_row);
    IF is_record IS NOT NULL THEN
        EXECUTE format($sql$
            UPDATE couplet.journal_merges
            SET kept_rows = jsonb_set(coalesce(kept_rows, '{}'), ARRAY[$1], coalesce(kept_rows -> $1, '[]') || to_jsonb(ARRAY(SELECT _couplet_row FROM %s %s WHERE %s)))
            WHERE stream_id = $2$sql$, couplet.relation_of(stream_table), c.runtime ->> 'alias', is_record) USING stream_table.id::text, c.stream_id;
    END IF;
END $$;

-- Takes the rows of one of Couplet's tables that meet a condition out of the journal. The condition may call the table by an alias.
CREATE FUNCTION couplet.erase_images(rel regclass, alias text, condition text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        UPDATE couplet.journal_rows stored
        SET images = ARRAY(SELECT image FROM unnest(stored.images) image WHERE left(image, -1) || repeat(',', %s - width) || ')' <> ALL (erased.images))
        FROM (SELECT "merge:", "id:", array_agg("image:") AS images FROM (%s) %s WHERE %s GROUP BY 1, 2) erased
        WHERE (stored.merge_id, stored.id) = ("merge:", "id:")$sql$, couplet.width(rel), couplet.journaled_rows(rel, 'true'), coalesce(alias, 'journaled'), condition);
END $$;

-- Does the same, and deletes them from the table itself unless they are to be kept.
CREATE FUNCTION couplet.erase_rows(rel regclass, condition text, keep boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM couplet.erase_images(rel, NULL, condition);
    EXECUTE format('DELETE FROM %s WHERE NOT $1 AND %s', rel, condition) USING keep;
END $$;

-- Deletes a row's records from the stream table. To the stream's other couples they have left upstream.
CREATE FUNCTION couplet.erase_records(c couplet.couple_state, stream_table couplet.table_state, is_record text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    rel constant regclass := couplet.relation_of(stream_table);
    loaded couplet.table_options := couplet.options_for_table(NULL, stream_table.id);
BEGIN
    PERFORM couplet.provide_removed_rows(loaded), set_config('couplet.loading', rel::oid::text, true);
    EXECUTE format('WITH erased AS (DELETE FROM %s %s WHERE %s RETURNING *) INSERT INTO pg_temp.couplet_removed_%s TABLE erased',
                   rel, c.runtime ->> 'alias', is_record, stream_table.id);
    PERFORM set_config('couplet.loading', '', true);
    EXECUTE format('SELECT EXISTS (TABLE pg_temp.couplet_removed_%s)', stream_table.id) INTO loaded.removed;
    IF loaded.removed THEN
        PERFORM couplet.skip_couple(other, loaded) FROM couplet.couple_state other WHERE table_id = stream_table.id;
        DELETE FROM couplet.fingerprints WHERE table_id = stream_table.id;
    END IF;
END $$;

-- Leaves of a row's entry only the handle of an exclusion or of a row that missing.set has marked, and otherwise nothing.
CREATE FUNCTION couplet.erase_entry(c couplet.couple_state, is_row text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    kept constant text := concat_ws(', ', c.runtime ->> 'locator', (
        SELECT string_agg(name, ', ') FROM jsonb_array_elements_text(c.runtime -> 'identity') name WHERE name LIKE '"key:%'), (
        -- The marks tell the row from others that were soft-deleted.
        SELECT string_agg(quote_ident(name), ', ') FROM unnest(couplet.column_names(('couplet.base_' || c.id)::regclass)) name
        WHERE name = 'undo' OR name IN (SELECT 'stored:' || (mark ->> 'column') FROM jsonb_array_elements(c.definition -> 'set') mark)));
BEGIN
    PERFORM couplet.temp_table('couplet_restored', 'row_ctid tid, image text');
    EXECUTE format($sql$
        WITH erased AS (DELETE FROM couplet.base_%1$s base WHERE %2$s RETURNING *)
        INSERT INTO pg_temp.couplet_restored (image) SELECT ROW(base.*)::text FROM erased base
        WHERE state IN ('synced', 'excluded', 'gone') AND NOT EXISTS (SELECT FROM %3$s target WHERE %4$s) OR state = 'kept' AND $1$sql$,
        c.id, is_row, c.target, c.runtime ->> 'locates') USING c.definition ->> 'missing' = 'set';
    EXECUTE format($sql$
        INSERT INTO couplet.base_%1$s (%2$s, slice, state, unset)
        SELECT %2$s, slice, CASE state WHEN 'kept' THEN state ELSE 'gone' END, $1 FROM (SELECT (image::couplet.base_%1$s).* FROM pg_temp.couplet_restored) erased$sql$, c.id, kept)
    USING couplet.cell_columns(c);
    PERFORM couplet.recount_slices(c);
END $$;

-- Counts anew how many handles upstream has in each slice.
CREATE FUNCTION couplet.recount_slices(c couplet.couple_state) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM couplet.slice_state WHERE couple_id = c.id;
    EXECUTE format($sql$
        INSERT INTO couplet.slice_state SELECT $1, slice, count(*) FROM couplet.couple_%s_base() WHERE state IN ('new', 'synced', 'excluded') GROUP BY slice$sql$, c.id) USING c.id;
END $$;
