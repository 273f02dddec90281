-- Forgets the stream table's rows that are older than keep, once every couple has merged them. Their target rows stay, as local rows.
CREATE OR REPLACE FUNCTION couplet.retain(s couplet.stream_tables, keep interval, options jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    rel constant regclass := to_regclass(format('%I.%I', s.table_schema, s.table_name));
    c couplet.couple_state;
    expired bigint;
BEGIN
    IF NOT s.managed THEN
        PERFORM couplet.fail(NULL, format('retain needs a stream table that Couplet made, and %s is not one', rel), 'remove retain or table from the stream', code => 'CP004');
    END IF;
    IF options ? 'added' OR NOT EXISTS (SELECT FROM couplet.row_ages WHERE table_id = s.id AND last_row = s.last_row) THEN
        INSERT INTO couplet.row_ages VALUES (s.id, date_bin(greatest(keep / 100, '1 ms'), clock_timestamp(), 'epoch'), clock_timestamp(), s.last_row)
        ON CONFLICT (table_id, period) DO UPDATE SET noted_at = excluded.noted_at, last_row = excluded.last_row;
    END IF;
    SELECT max(last_row) INTO expired FROM couplet.row_ages
    WHERE table_id = s.id AND noted_at < clock_timestamp() - keep
      AND last_row <= ALL (SELECT CASE WHEN behind THEN 0 ELSE seen_row END FROM couplet.couple_state WHERE stream_id = s.id);
    IF expired IS NULL THEN
        RETURN;
    END IF;

    FOR c IN SELECT * FROM couplet.couple_state ORDER BY id LOOP
        IF c.stream_id = s.id AND c.runtime ? 'rejected' THEN
            EXECUTE format('SELECT couplet.couple_%s_expire($1)', c.id) USING expired;
        ELSIF couplet.may_read(c, rel) THEN
            PERFORM couplet.fail(c.id, format('it reads %s through from, so it would delete the rows that retain forgets', rel),
                                 'remove retain, or let the couple read the stream table itself', code => 'CP004');
        END IF;
    END LOOP;
    PERFORM set_config('couplet.loading', rel::oid::text, true);
    EXECUTE format('DELETE FROM %s WHERE _couplet_row <= $1', rel) USING expired;
    PERFORM set_config('couplet.loading', '', true);
    DELETE FROM couplet.fingerprints WHERE table_id = s.id;
    DELETE FROM couplet.row_ages WHERE table_id = s.id AND last_row <= expired;
    DELETE FROM couplet.rejected_rows WHERE table_id = s.id AND rejected_at < clock_timestamp() - keep;
END $$;
