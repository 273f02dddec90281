-- Takes a load slot until the transaction ends, if one is free. It never waits, since the caller holds a stream's locks.
CREATE FUNCTION couplet.take_load_slot(slots integer) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    FOR slot IN 1..slots LOOP
        IF pg_try_advisory_xact_lock(1668249975, slot) THEN
            RETURN true;
        END IF;
    END LOOP;
    RETURN false;
END $$;
