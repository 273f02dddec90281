-- A merge stops at its first bad row. couplet.list_bad_rows repeats it to find them all: couplet.refuse then adds a row
-- to pg_temp.couplet_bad_rows and returns, and its caller takes the row out of the delta or makes it wait.

-- Returns {rows, ending}, and undoes the merge. The ending is complete, limit if there are more rows than most, or unfinished.
CREATE FUNCTION couplet.list_bad_rows(stream_name text, options couplet.merge_options, most integer) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
    list text;
BEGIN
    PERFORM couplet.temp_table('couplet_bad_rows', 'couple_id integer, fault jsonb');
    PERFORM set_config('couplet.bad_rows_left', most::text, true);
    PERFORM couplet.merge(stream_name, options);
    PERFORM couplet.end_listing('complete');
EXCEPTION WHEN SQLSTATE 'CP009' THEN
    GET STACKED DIAGNOSTICS list = PG_EXCEPTION_DETAIL;
    RETURN list;
END $$;

CREATE FUNCTION couplet.is_listing() RETURNS boolean
LANGUAGE sql AS $$ SELECT coalesce(current_setting('couplet.bad_rows_left', true), '') <> '' $$;

-- The count is a setting, so that it is rolled back with an attempt's rows.
CREATE FUNCTION couplet.add_bad_row(couple integer, fault jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    rows_left constant integer := current_setting('couplet.bad_rows_left');
BEGIN
    IF rows_left = 0 THEN
        PERFORM couplet.end_listing('limit');
    END IF;
    PERFORM set_config('couplet.bad_rows_left', (rows_left - 1)::text, true);
    INSERT INTO pg_temp.couplet_bad_rows VALUES (couple, fault);
END $$;

-- Only the error outlives the rollback.
CREATE FUNCTION couplet.end_listing(ending text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    RAISE USING ERRCODE = 'CP009', MESSAGE = 'the bad rows are listed',
        DETAIL = json_build_object('ending', ending, 'rows', (SELECT json_agg(fault ORDER BY ctid) FROM pg_temp.couplet_bad_rows));
END $$;

CREATE FUNCTION couplet.has_new_rejects(stream_table integer) RETURNS boolean
LANGUAGE sql STABLE AS $$ SELECT EXISTS (SELECT FROM couplet.rejected_rows WHERE table_id = stream_table AND rejected_at = now()) $$;

-- Whether a listing has left out any row of a couple.
CREATE FUNCTION couplet.has_bad_rows(c couplet.couple_state) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    RETURN couplet.has_new_rejects(c.table_id) OR EXISTS (SELECT FROM pg_temp.couplet_bad_rows WHERE couple_id = c.id);
END $$;

-- Those of some planned rows whose parent may be a record that the load rejected. The query orphans has plan_ctid, and the keys as key_1 and so on.
CREATE FUNCTION couplet.children_of_bad_rows(couple integer, parent regclass, parts text[], orphans text) RETURNS tid[]
LANGUAGE plpgsql AS $$
DECLARE
    c couplet.couple_state;
    keys text[];
    needs text[];
    children tid[] := '{}';
BEGIN
    FOR c IN SELECT * FROM couplet.couple_state WHERE target = parent AND stream_id = (SELECT stream_id FROM couplet.couple_state WHERE id = couple) LOOP
        IF c.runtime ? 'rejected' AND c.runtime -> 'copied' ?& parts THEN
            WITH key AS (
                SELECT input, number FROM unnest(parts) WITH ORDINALITY part (name, number)
                JOIN jsonb_array_elements(c.runtime -> 'inputs') input ON input ->> 'name' = c.runtime -> 'copied' ->> part.name)
            SELECT ARRAY(SELECT input ->> 'expr' FROM key ORDER BY number),
                   ARRAY(SELECT attname FROM key, pg_attribute JOIN couplet.table_state t ON t.id = c.table_id AND attrelid = couplet.relation_of(t)
                         WHERE attnum > 0 AND coalesce(attname = input ->> 'from', strpos(lower(input ->> 'given'), lower(attname)) > 0))
            INTO keys, needs;
            children := children || ARRAY(SELECT id FROM couplet.protect_rejected(
                c.table_id, format($sql$SELECT plan_ctid AS id, '{}'::jsonb AS slice, * FROM (%s) orphan$sql$, orphans), keys, needs, since => now()));
        ELSIF couplet.has_bad_rows(c) THEN
            EXECUTE format('SELECT ARRAY(SELECT plan_ctid FROM (%s) orphan)', orphans) INTO children;
            EXIT;
        END IF;
    END LOOP;
    RETURN children;
END $$;

-- Whether a foreign key may have refused a row only because the listing has left out its parent, or has yet to write it.
CREATE FUNCTION couplet.may_follow_from_bad_row(c couplet.couple_state, options couplet.merge_options, error jsonb) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    RETURN error ->> 'state' = '23503' AND EXISTS (
        SELECT FROM pg_constraint JOIN couplet.couple_state parent ON parent.target = confrelid AND parent.stream_id = c.stream_id
        WHERE conname = error ->> 'constraint_name' AND conrelid = ANY (couplet.table_and_descendants(c.target))
          AND (parent.id = ANY (options.unwritten) OR couplet.has_bad_rows(parent)));
END $$;
