-- After an undo the source usually still has the bad data, and a schedule must not load it again.

-- A digest of all that a couple's source gives, or NULL if it cannot be read.
CREATE FUNCTION couplet.source_digest(c couplet.couple_state) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    digest text;
BEGIN
    EXECUTE format('SELECT $1 || coalesce(sum(hashtextextended(ROW(%s)::text COLLATE "C", 0)), 0) FROM couplet.couple_%s_upstream()',
        (SELECT string_agg(input ->> 'name', ', ') FROM jsonb_array_elements(c.runtime -> 'inputs') input WHERE input ->> 'name' NOT LIKE '"extra:%'), c.id)
    INTO digest USING 'couple ' || c.id || ' ';
    RETURN digest;
EXCEPTION WHEN data_exception OR raise_exception THEN
    RETURN NULL;
END $$;

-- The digests, by couple, of the sources that some merges took changes from, where no one file stands for those.
CREATE FUNCTION couplet.digest_undone_sources(couples couplet.couple_state[], merges bigint[]) RETURNS jsonb
LANGUAGE sql AS $$
    SELECT jsonb_object_agg(c.id, couplet.source_digest(c)) FROM unnest(couples) c JOIN couplet.table_state t ON t.id = c.table_id
    WHERE EXISTS (
        SELECT FROM couplet.journal_merges merge JOIN couplet.journal_steps step ON step.merge_id = merge.id
        WHERE merge.id = ANY (merges) AND step.couple_id = c.id AND couplet.follows_upstream(merge.command)
          AND (merge.deliveries IS NULL OR c.definition ? 'from' OR NOT t.managed OR EXISTS (SELECT FROM couplet.cursors WHERE table_id = t.id)))
$$;

-- Remembers what the undone merges loaded, except a snapshot that is the same as the one that the stream has gone back to.
CREATE FUNCTION couplet.note_undone_deliveries(stream couplet.stream_state, merges bigint[], sources jsonb, run bigint) RETURNS void
LANGUAGE sql AS $$
    INSERT INTO couplet.undone_deliveries (stream_id, digest, couple_id, run_id)
    SELECT stream.id, delivery ->> 'digest', NULL, run_id FROM couplet.journal_merges, jsonb_array_elements(deliveries) delivery
    WHERE id = ANY (merges) AND ((delivery -> 'increment')::boolean OR (
        SELECT deliveries @> jsonb_build_array(delivery - 'name') FROM couplet.journal_merges
        WHERE stream_id = stream.id AND run_id < run AND deliveries IS NOT NULL ORDER BY id DESC LIMIT 1) IS NOT TRUE)
    UNION ALL
    SELECT stream.id, value, key::integer, run FROM jsonb_each_text(sources) WHERE value IS NOT NULL
    ORDER BY 4 ON CONFLICT DO NOTHING
$$;

-- Records what a merge has loaded, and stops at a delivery that was undone.
CREATE FUNCTION couplet.guard_deliveries(stream couplet.stream_state, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    undone record;
BEGIN
    UPDATE couplet.journal_merges SET deliveries = options.deliveries WHERE id = couplet.current_merge();
    FOR undone IN
        DELETE FROM couplet.undone_deliveries known USING jsonb_to_recordset(options.deliveries) given (digest text, name text)
        WHERE known.stream_id = stream.id AND known.digest = given.digest RETURNING known.digest, given.name, known.run_id
    LOOP
        PERFORM couplet.refuse_undone(NULL, options, undone.digest, format('%s is the same as the delivery of run %s, which was undone', undone.name, undone.run_id));
    END LOOP;
END $$;

-- Stops at a couple whose source is as it was when its changes were undone.
CREATE FUNCTION couplet.guard_source(c couplet.couple_state, options couplet.merge_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    undone couplet.undone_deliveries;
BEGIN
    FOR undone IN DELETE FROM couplet.undone_deliveries WHERE stream_id = c.stream_id AND couple_id = c.id RETURNING * LOOP
        PERFORM couplet.refuse_undone(c, options, undone.digest, format('its source is the same as when run %s was undone', undone.run_id))
        WHERE undone.digest = couplet.source_digest(c);
    END LOOP;
END $$;

CREATE FUNCTION couplet.refuse_undone(c couplet.couple_state, options couplet.merge_options, digest text, message text) RETURNS void
LANGUAGE sql AS $$
    SELECT couplet.raise_guard(c, options, 'undone_delivery', digest, message, 'have it corrected or, if it is right, ' || couplet.with_flag(options, 'force'))
    WHERE NOT options.force
$$;
