-- A row that changed hands between two streams may have the other couple's values when an undo hands it back. Those are no local edits.

-- Notes the rows that a merge's undo is about to take from, or has left to, a couple of another stream.
CREATE FUNCTION couplet.note_shared_rows(couples couplet.couple_state[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    c couplet.couple_state;
BEGIN
    FOR c IN SELECT * FROM unnest(couples) own WHERE EXISTS (SELECT FROM couplet.couple_state WHERE target = own.target AND stream_id <> own.stream_id) LOOP
        EXECUTE format($sql$
            INSERT INTO pg_temp.couplet_shared_rows
            SELECT $1, $2, $3, ARRAY[%s]::text[] FROM couplet.base_%s WHERE state = 'ceded'
            UNION SELECT couple_id, relation, key, handle FROM pg_temp.couplet_reversals WHERE couple_id = $1 AND relation = $2 AND action = 'insert'$sql$,
            c.runtime ->> 'locator', c.id)
        USING c.id, c.target, couplet.handle_columns(c);
    END LOOP;
END $$;

-- In those rows, each couple that has the row takes as its base a cell that has what another couple left there.
CREATE FUNCTION couplet.reconcile_shared_rows() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog SET timezone = 'UTC' AS $$
DECLARE
    pair record;
BEGIN
    FOR pair IN
        SELECT shared.*, c, cell, writer, written
        FROM (SELECT DISTINCT couple_id, relation, key FROM pg_temp.couplet_shared_rows) shared
        JOIN couplet.couple_state c ON c.target = relation
        JOIN couplet.couple_state writer ON writer.target = relation AND writer.stream_id <> c.stream_id AND couple_id IN (c.id, writer.id),
        jsonb_array_elements(c.runtime -> 'cells') cell JOIN jsonb_array_elements(writer.runtime -> 'cells') written ON written -> 'column' = cell -> 'column'
        WHERE couplet.can_watch(c) AND couplet.can_watch(writer)
    LOOP
        PERFORM couplet.use_settings(pair.writer), couplet.temp_table('couplet_written_rows', 'table_oid oid, row_ctid tid');
        EXECUTE format($sql$
            INSERT INTO pg_temp.couplet_written_rows
            SELECT target.tableoid, target.ctid FROM pg_temp.couplet_shared_rows listed JOIN %s target ON %s JOIN couplet.couple_%s_base() base ON %s
            WHERE listed.couple_id = $1 AND base.state IN ('synced', 'ceded') AND target.%I::text COLLATE "default" IS NOT DISTINCT FROM %s$sql$,
            pair.relation, couplet.has_handle(pair.relation, pair.key), (pair.writer).id, (pair.writer).runtime ->> 'locates',
            pair.cell ->> 'column', couplet.left_in_cell(pair.written)) USING pair.couple_id;
        PERFORM couplet.take_cell_as_base(pair.c, pair.cell, format($sql$
            pg_temp.couplet_written_rows listed JOIN %s target ON target.tableoid = listed.table_oid AND target.ctid = listed.row_ctid
            WHERE base.state IN ('new', 'synced')$sql$, pair.relation));
    END LOOP;
END $$;
