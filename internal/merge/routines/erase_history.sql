-- What couplet.erase takes out of the bad rows, the history of runs and the journal's changes.

-- Clears the bad rows that have the handle or, where their cells could not be told apart, that have its values as words. Reports whether there were any.
CREATE FUNCTION couplet.erase_rejects(c couplet.couple_state, handle text[]) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    needs constant text[] := ARRAY(SELECT jsonb_array_elements_text(c.runtime #> '{rejected,needs}'));
    is_row constant text := format($sql$
        table_id = %s AND CASE WHEN cells ?& %2$L::text[] AND %2$L::text[] <> '{}' THEN ARRAY(SELECT cells ->> unnest(%2$L::text[])) @> %3$L
                               ELSE couplet.has_words(raw, %3$L) END$sql$, c.table_id, needs, handle);
    cleared bigint;
BEGIN
    PERFORM couplet.erase_images('couplet.rejected_rows', NULL, is_row);
    -- The row stays, with its key, since it may be what keeps another from being deleted.
    EXECUTE format($sql$
        UPDATE couplet.rejected_rows SET raw = '', reason = 'its values were erased',
            cells = (SELECT jsonb_object_agg(key, value) FROM jsonb_each(cells) WHERE key = ANY ($1)) WHERE %s$sql$, is_row) USING needs;
    GET DIAGNOSTICS cleared = ROW_COUNT;
    PERFORM couplet.erase_rows('couplet.refused_rows', format('couple_id = %s AND couplet.has_words(handle, %L)', c.id, handle));
    RETURN cleared > 0;
END $$;

CREATE FUNCTION couplet.has_words(given text, words text[]) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT bool_and(given ~ ('(^|\W)' || regexp_replace(word, '\W', '\\\&', 'g') || '($|\W)')) FROM unnest(words) word
$$;

-- Takes a row out of what the history has of each run: its sample, its bad rows, and what an undo, a release or a keep listed.
-- Reports whether a sample had it.
CREATE FUNCTION couplet.erase_from_history(c couplet.couple_state, handle text[]) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    stream_name constant text := (SELECT name FROM couplet.stream_state WHERE id = c.stream_id);
    item constant jsonb := jsonb_build_object('couple', c.name, 'handle', handle);
    sampled constant boolean := EXISTS (
        SELECT FROM couplet.run_details JOIN couplet.runs r ON r.id = run_id WHERE r.stream = stream_name AND changes @> jsonb_build_array(item));
BEGIN
    UPDATE couplet.run_details SET changes = couplet.without_item(changes, item)
    WHERE run_id IN (SELECT id FROM couplet.runs WHERE stream = stream_name) AND changes <> couplet.without_item(changes, item);
    UPDATE couplet.run_details SET rejects = (SELECT jsonb_agg(bad) FROM jsonb_array_elements(rejects) bad WHERE NOT couplet.has_words(bad ->> 'raw', handle))
    WHERE stream = stream_name AND rejects IS NOT NULL;
    UPDATE couplet.runs
    SET undo = jsonb_set(undo, '{items}', couplet.without_item(undo -> 'items', item)),
        release = jsonb_set(release, '{items}', couplet.without_item(release -> 'items', item)),
        keep = jsonb_set(keep, '{items}', couplet.without_item(keep -> 'items', item))
    WHERE stream = stream_name AND coalesce(undo, release, keep) IS NOT NULL;
    RETURN sampled;
END $$;

-- Leaves out the couple's items in other tables too, since those do not say which row they belong to. A release's items name no couple.
CREATE FUNCTION couplet.without_item(list jsonb, item jsonb) RETURNS jsonb
LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(jsonb_agg(one ORDER BY number), '[]') FROM jsonb_array_elements(nullif(list, 'null')) WITH ORDINALITY listed (one, number)
    WHERE one -> 'couple' <> item -> 'couple' OR one -> 'handle' IS DISTINCT FROM item -> 'handle' AND one ->> 'table' IS NULL
$$;

-- Takes some changes out of the journal, each given by the id of its row there and its number in that, and notes the erasure.
-- The rows that a forced delete took with it, or an undo brought back, cannot be told from those of other rows, so all of that merge's lose their values.
CREATE FUNCTION couplet.erase_changes(couple integer, handle text[], steps bigint[], ids bigint[], numbers integer[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    erased record;
    noted bigint;
BEGIN
    UPDATE couplet.journal SET cells = NULL WHERE action IN ('delete', 'insert') AND step IN (
        SELECT cascade.id FROM couplet.journal own JOIN couplet.journal_steps deleting ON deleting.id = own.step
        JOIN couplet.journal_steps cascade ON cascade.merge_id = deleting.merge_id AND cascade.couple_id = couple AND cascade.relation IS NOT NULL
        WHERE (own.step, own.id) IN (SELECT * FROM unnest(steps, ids)) AND own.action IN ('delete', 'insert'));
    FOR erased IN SELECT * FROM unnest(steps, ids, numbers) given (step, id, number) ORDER BY number DESC LOOP
        DELETE FROM couplet.journal WHERE (step, id) = (erased.step, erased.id) AND array_length(handles, 1) = 1;
        UPDATE couplet.journal SET handles = handles[:erased.number - 1] || handles[erased.number + 1:], cells = cells[:erased.number - 1] || cells[erased.number + 1:]
        WHERE (step, id) = (erased.step, erased.id);
    END LOOP;
    PERFORM couplet.begin_journal(name) FROM couplet.stream_state WHERE id = (SELECT stream_id FROM couplet.couple_state WHERE id = couple);
    noted := couplet.start_journal_step(couple);
    INSERT INTO couplet.journal (step, action, handles) SELECT noted, 'erase', ARRAY[handle] WHERE noted IS NOT NULL;
END $$;
