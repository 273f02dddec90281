-- An undo must also take Couplet's own tables back: the stream tables, the bases, the cursors, the ledger and so on.
-- Many statements write those, so triggers record their rows, under the merge that the setting couplet.journal_merge names.

CREATE FUNCTION couplet.current_merge() RETURNS bigint
LANGUAGE sql STABLE AS $$ SELECT nullif(pg_catalog.current_setting('couplet.journal_merge', true), '')::bigint $$;

-- Starts to record a load and merge, unless the stream keeps no journal. The couples must be up to date.
CREATE FUNCTION couplet.begin_journal(stream_name text, undoes bigint DEFAULT NULL) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    merge bigint;
BEGIN
    INSERT INTO couplet.journal_merges (stream_id, undoes, timezone, couples, last_rows, traits)
    SELECT s.id, undoes, s.timezone,
           (SELECT jsonb_agg(c) FROM (SELECT id, seen_row, behind, remapped, has_run FROM couplet.couple_state WHERE stream_id = s.id) c),
           (SELECT jsonb_object_agg(id, last_row) FROM couplet.table_state WHERE stream_id = s.id),
           (SELECT jsonb_object_agg(id, traits) FROM couplet.table_state JOIN couplet.refresh_state ON table_id = id WHERE stream_id = s.id)
    FROM couplet.stream_state s WHERE name = stream_name AND journal_seconds > 0
    RETURNING id INTO merge;
    PERFORM set_config('couplet.journal_merge', coalesce(merge::text, ''), true);
END $$;

-- Puts a stream's runs so far out of reach of an undo, since its tables are about to get another form.
CREATE FUNCTION couplet.limit_undo(stream integer, reason text) RETURNS void
LANGUAGE sql AS $$
    WITH limited AS (UPDATE couplet.journal_merges SET obstacle = reason WHERE stream_id = stream AND obstacle IS NULL RETURNING id)
    DELETE FROM couplet.journal_rows WHERE merge_id IN (TABLE limited);
    SELECT set_config('couplet.journal_merge', '', true) FROM couplet.journal_merges WHERE id = couplet.current_merge() AND stream_id = stream;
$$;

-- Adds the rows that a cursor gives as text to the current merge, about 256 kB at a time.
CREATE FUNCTION couplet.journal_images(rel regclass, added boolean, images refcursor) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    image text;
    part text[];
    size integer;
BEGIN
    LOOP
        part := '{}';
        size := 0;
        WHILE size < 1 << 18 LOOP
            FETCH images INTO image;
            EXIT WHEN NOT FOUND;
            part := array_append(part, image);
            size := size + octet_length(image);
        END LOOP;
        EXIT WHEN size = 0;
        INSERT INTO couplet.journal_rows (merge_id, relation, added, width, images) VALUES (couplet.current_merge(), rel, added, couplet.width(rel), part);
    END LOOP;
    CLOSE images;
END $$;

CREATE FUNCTION couplet.width(rel regclass) RETURNS integer
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT count(*) FROM pg_attribute WHERE attrelid = rel AND attnum > 0 AND NOT attisdropped);
END $$;

CREATE OR REPLACE FUNCTION couplet.journal_rows() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog SET datestyle = 'ISO, YMD' SET intervalstyle = postgres SET extra_float_digits = 1 AS $$
DECLARE
    images refcursor;
BEGIN
    IF TG_OP <> 'INSERT' THEN
        OPEN images NO SCROLL FOR SELECT ROW(old_rows.*)::text FROM old_rows;
        PERFORM couplet.journal_images(TG_RELID, false, images);
    END IF;
    IF TG_OP <> 'DELETE' THEN
        OPEN images NO SCROLL FOR SELECT ROW(new_rows.*)::text FROM new_rows;
        PERFORM couplet.journal_images(TG_RELID, true, images);
    END IF;
    RETURN NULL;
END $$;

-- Gives a table those triggers. A stream table needs none for inserts, since its new rows have the highest numbers.
CREATE FUNCTION couplet.journal_table(rel regclass) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    event text;
    tables text;
BEGIN
    FOR event, tables IN VALUES ('insert', 'NEW TABLE new_rows'), ('update', 'OLD TABLE old_rows NEW TABLE new_rows'), ('delete', 'OLD TABLE old_rows') LOOP
        CONTINUE WHEN EXISTS (SELECT FROM pg_trigger WHERE tgrelid = rel AND tgname = 'couplet_journal_' || event)
                   OR event = 'insert' AND couplet.key_of(rel) = '_couplet_row';
        EXECUTE format($sql$
            CREATE TRIGGER couplet_journal_%1$s AFTER %1$s ON %2$s REFERENCING %3$s FOR EACH STATEMENT
            WHEN (pg_catalog.current_setting('couplet.journal_merge', true) OPERATOR(pg_catalog.<>) '') EXECUTE FUNCTION couplet.journal_rows()$sql$, event, rel, tables);
    END LOOP;
END $$;

-- Does so for all the tables that an undo restores. It leaves out fingerprints, whose loss costs only one slow run.
CREATE FUNCTION couplet.journal_tables() RETURNS void
LANGUAGE sql AS $$
    SELECT couplet.journal_table(rel) FROM unnest(ARRAY(
        SELECT oid FROM pg_class WHERE relkind = 'r' AND pg_has_role(relowner, 'USAGE') AND (
            relnamespace = 'couplet'::regnamespace AND (relname ~ '^base_\d' OR relname IN (
                'accepted_overrides', 'conflicting_cells', 'cursors', 'ledger', 'line_ends', 'refused_rows', 'rejected_rows', 'row_ages', 'slice_state',
                'undone_deliveries', 'waiting_updates', 'written_cells'))
            OR oid IN (SELECT couplet.relation_of(t) FROM couplet.table_state t WHERE managed)))) rel
$$;

-- The columns of a table's primary key, as a list for SQL. A stream table's key is its row number.
CREATE FUNCTION couplet.key_of(rel regclass) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT attname::text FROM pg_attribute WHERE attrelid = rel AND attname = '_couplet_row'),
                    (SELECT string_agg(quote_ident(name), ', ') FROM unnest(couplet.primary_key(rel)) name))
$$;

CREATE FUNCTION couplet.primary_key(rel regclass) RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT array_agg(attname::text ORDER BY attnum) FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
    WHERE conrelid = rel AND contype = 'p'
$$;

-- A query for a table's rows in the journal: "merge:", "id:", "added:", "image:", and the table's own columns.
-- A column that the table has gained since is NULL.
CREATE FUNCTION couplet.journaled_rows(rel regclass, condition text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format($sql$
        SELECT merge_id AS "merge:", id AS "id:", added AS "added:", image AS "image:", (parsed).* FROM (
            SELECT merge_id, id, added, image, image::%1$s AS parsed
            FROM couplet.journal_rows, unnest(images) stored, concat(left(stored, -1), repeat(',', %3$s - width), ')') image
            WHERE relation = %2$s::regclass AND %4$s OFFSET 0) journaled$sql$,
        rel, rel::oid, couplet.width(rel), condition)
$$;

-- Gives the rows of one of Couplet's tables that some merges changed the values that they had before the first of those.
-- The condition chooses among them: present is the row as it is now, and "last:" is its text as those merges left it.
-- With keep_added, a row that they added stays, as it was then.
CREATE FUNCTION couplet.restore_rows(rel regclass, merges bigint[], condition text DEFAULT 'true', keep_added boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    key constant text := couplet.key_of(rel);
BEGIN
    PERFORM couplet.temp_table('couplet_restored', 'row_ctid tid, image text');
    EXECUTE format($sql$
        INSERT INTO pg_temp.couplet_restored
        SELECT present.ctid, "first:" FROM (
            SELECT DISTINCT ON (%2$s) %2$s, CASE WHEN $2 OR NOT "added:" THEN "image:" END AS "first:",
                   first_value(CASE WHEN "added:" THEN "image:" END) OVER (PARTITION BY %2$s ORDER BY "id:" DESC) AS "last:"
            FROM (%3$s) journaled ORDER BY %2$s, "id:") changed
        LEFT JOIN %1$s present USING (%2$s) WHERE %4$s$sql$,
        rel, key, couplet.journaled_rows(rel, 'merge_id = ANY ($1)'), condition) USING merges, keep_added;
    EXECUTE format('DELETE FROM %s WHERE ctid = ANY (ARRAY(SELECT row_ctid FROM pg_temp.couplet_restored WHERE row_ctid IS NOT NULL))', rel);
    EXECUTE format($sql$
        INSERT INTO %1$s OVERRIDING SYSTEM VALUE
        SELECT (parsed).* FROM (SELECT image::%1$s AS parsed FROM pg_temp.couplet_restored WHERE image IS NOT NULL OFFSET 0) restored$sql$, rel);
END $$;

-- Restores what a merge changed in the base of another stream's couple. That stream may have run since, so it takes only
-- the entries that are unchanged or still wait for their row, and has its next run compare them with upstream.
-- An entry that the merge added had been derived, from records that may have changed since.
CREATE FUNCTION couplet.restore_other_base(rel regclass, merge bigint, condition text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM couplet.restore_rows(rel, ARRAY[merge], format($sql$
        ("last:"::%1$s::text IS NOT DISTINCT FROM CASE WHEN present.ctid IS NOT NULL THEN ROW(present.*)::text END
         OR present.state = 'new' AND ("last:"::%1$s).state = 'new') AND %2$s$sql$, rel, condition), keep_added => true);
    EXECUTE format($sql$
        UPDATE %1$s SET revisit = true WHERE state IN ('synced', 'excluded') AND (%2$s) IN (
            SELECT %2$s FROM (SELECT (image::%1$s).* FROM pg_temp.couplet_restored) restored)$sql$, rel, couplet.key_of(rel));
END $$;

-- Takes Couplet's own tables back to where they were before a merge. The indirect couples' entries keep what a trigger or a cascade has left in their rows.
CREATE FUNCTION couplet.restore_state(merge couplet.journal_merges, indirect integer[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    own_bases constant regclass[] := ARRAY(SELECT 'couplet.base_' || id FROM couplet.couple_state WHERE stream_id = merge.stream_id);
    stream_table couplet.table_state;
    rel regclass;
    restored refcursor;
    condition text;
BEGIN
    FOR stream_table IN SELECT * FROM couplet.table_state t WHERE stream_id = merge.stream_id AND managed AND couplet.relation_of(t) IS NOT NULL LOOP
        rel := couplet.relation_of(stream_table);
        PERFORM set_config('couplet.loading', rel::oid::text, true);
        PERFORM couplet.restore_rows(rel, ARRAY[merge.id]);
        OPEN restored NO SCROLL FOR SELECT image FROM pg_temp.couplet_restored WHERE image IS NOT NULL;
        PERFORM couplet.journal_images(rel, true, restored);
        EXECUTE format('DELETE FROM %s WHERE _couplet_row > $1 AND _couplet_row <> ALL ($2)', rel)
        USING (merge.last_rows -> stream_table.id::text)::bigint, ARRAY(SELECT jsonb_array_elements(merge.kept_rows -> stream_table.id::text)::bigint);
        IF stream_table.last_row > (merge.last_rows -> stream_table.id::text)::bigint OR EXISTS (SELECT FROM pg_temp.couplet_restored) THEN
            DELETE FROM couplet.fingerprints WHERE table_id = stream_table.id;
        END IF;
    END LOOP;
    PERFORM set_config('couplet.loading', '', true);
    UPDATE couplet.refresh_state SET traits = value FROM jsonb_each(merge.traits) WHERE table_id = key::integer AND traits <> value;

    FOREACH rel IN ARRAY ARRAY(
        SELECT DISTINCT relation FROM couplet.journal_rows JOIN pg_class c ON c.oid = relation
        WHERE (merge_id = merge.id OR merge_id = couplet.current_merge() AND relation = ANY (own_bases)) AND couplet.key_of(relation) <> '_couplet_row')
    LOOP
        condition := CASE WHEN rel IN (SELECT to_regclass('couplet.base_' || id) FROM unnest(indirect) id) THEN 'present.rewritten IS NOT TRUE' ELSE 'true' END;
        IF rel = ANY (own_bases) THEN -- The undo has just changed some entries itself, to delete their rows.
            PERFORM couplet.restore_rows(rel, ARRAY[merge.id, couplet.current_merge()], condition);
            CONTINUE WHEN condition = 'true';
            EXECUTE format($sql$UPDATE %s SET revisit = true WHERE rewritten AND state = 'synced'$sql$, rel);
        ELSIF rel::text ~ '\mbase_\d+$' THEN
            PERFORM couplet.restore_other_base(rel, merge.id, condition);
        ELSE
            PERFORM couplet.restore_rows(rel, ARRAY[merge.id]);
        END IF;
    END LOOP;
    UPDATE couplet.couple_state c SET (seen_row, behind, remapped, has_run) = (earlier.seen_row, earlier.behind, earlier.remapped, earlier.has_run)
    FROM jsonb_populate_recordset(NULL::couplet.couple_state, merge.couples) earlier WHERE c.id = earlier.id;
END $$;
