-- A row that was rejected is not missing. Its entry waits, and so do all that are leaving where it cannot be told which that is.
CREATE OR REPLACE FUNCTION couplet.spare_rejected(couple integer) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    c couplet.couple_state;
    s couplet.stream_tables;
    spare constant text := format('UPDATE couplet.base_%s b SET leaving = false, reason = $1 WHERE b.revisit AND b.leaving', couple);
    untold constant text := 'its row may be one that was rejected';
BEGIN
    FOR s IN SELECT * FROM couplet.stream_tables x WHERE load = 'snapshot' AND EXISTS (SELECT FROM couplet.rejected_rows WHERE table_id = x.id) LOOP
        SELECT * INTO c FROM couplet.couple_state WHERE id = couple;
        IF s.id = c.stream_id AND c.runtime ? 'rejected' THEN
            BEGIN
                EXECUTE format('%s AND EXISTS (SELECT FROM (%s) r WHERE r.told AND %s)', spare, c.runtime ->> 'rejected', c.runtime ->> 'is_rejected')
                USING 'its row was rejected';
                EXECUTE format('%s AND (b.slice IN (SELECT slice FROM (%2$s) r WHERE NOT r.told)
                                        OR EXISTS (SELECT FROM (%2$s) r WHERE NOT r.told AND (r.slice IS NULL OR b.slice = ''{}'')))',
                               spare, c.runtime ->> 'rejected') USING untold;
            EXCEPTION WHEN data_exception OR integrity_constraint_violation OR plpgsql_error THEN
                EXECUTE spare USING untold;
            END;
        ELSIF s.id = c.stream_id OR couplet.may_read(c, to_regclass(format('%I.%I', s.table_schema, s.table_name))) THEN
            EXECUTE spare USING untold;
        END IF;
    END LOOP;
END $$;

-- Whether a couple's source or expressions name a table, or a view that is built on it.
CREATE OR REPLACE FUNCTION couplet.may_read(c couplet.couple_state, rel regclass) RETURNS boolean
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE carrier (oid) AS (
        SELECT rel::oid
        UNION
        SELECT r.ev_class FROM carrier JOIN pg_depend d ON d.refobjid = carrier.oid AND d.classid = 'pg_rewrite'::regclass JOIN pg_rewrite r ON r.oid = d.objid)
    SELECT NOT (c.runtime -> 'self_contained')::boolean AND (c.definition -> 'from' ? 'function' OR EXISTS (
        SELECT FROM carrier JOIN pg_class USING (oid)
        WHERE concat(c.runtime ->> 'source', ' ', c.definition ->> 'where') ~* ('(^|\W)' || regexp_replace(relname, '(\W)', '\\\1', 'g') || '($|\W)')))
$$;
