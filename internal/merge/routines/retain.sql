-- Forgets a stream table's rows that are older than its retain, once every couple has merged them. Their target rows stay, as local rows.
CREATE FUNCTION couplet.expire_rows(loaded couplet.table_options) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    stream_table constant couplet.table_state := (SELECT t FROM couplet.table_state t WHERE id = loaded.id);
    rel constant regclass := couplet.relation_of(stream_table);
    c couplet.couple_state;
    expired bigint;
BEGIN
    IF NOT stream_table.managed THEN
        PERFORM couplet.fail(NULL, format('retain needs a stream table that Couplet made, and %s is not one', rel), 'remove retain or table from the stream', 'CP004');
    END IF;
    IF loaded.added OR NOT EXISTS (SELECT FROM couplet.row_ages WHERE table_id = loaded.id AND last_row = stream_table.last_row) THEN
        INSERT INTO couplet.row_ages
        VALUES (loaded.id, date_bin(greatest(loaded.retain / 100, '1 ms'), clock_timestamp(), 'epoch'), clock_timestamp(), stream_table.last_row)
        ON CONFLICT (table_id, period) DO UPDATE SET noted_at = excluded.noted_at, last_row = excluded.last_row;
    END IF;
    SELECT max(last_row) INTO expired FROM couplet.row_ages
    WHERE table_id = loaded.id AND noted_at < clock_timestamp() - loaded.retain
      AND last_row <= ALL (SELECT CASE WHEN behind THEN 0 ELSE seen_row END FROM couplet.couple_state WHERE table_id = loaded.id);
    IF expired IS NULL THEN
        RETURN;
    END IF;

    FOR c IN SELECT * FROM couplet.couple_state ORDER BY id LOOP
        IF c.table_id = loaded.id AND c.runtime -> 'steps' ? 'expire' THEN
            EXECUTE format('SELECT couplet.couple_%s_expire($1)', c.id) USING expired;
        ELSIF couplet.may_read(c, rel, scalar_functions => false) THEN
            PERFORM couplet.fail(c.id, format('it reads %s through from, so it would delete the rows that retain forgets', rel),
                                 'remove retain, or let the couple read the stream table itself', 'CP004');
        END IF;
    END LOOP;
    PERFORM set_config('couplet.loading', rel::oid::text, true);
    EXECUTE format('DELETE FROM %s WHERE _couplet_row <= $1', rel) USING expired;
    PERFORM set_config('couplet.loading', '', true);
    DELETE FROM couplet.fingerprints WHERE table_id = loaded.id;
    DELETE FROM couplet.row_ages WHERE table_id = loaded.id AND last_row <= expired;
    DELETE FROM couplet.rejected_rows WHERE table_id = loaded.id AND rejected_at < clock_timestamp() - loaded.retain;
END $$;
