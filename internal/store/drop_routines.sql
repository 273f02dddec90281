-- Drops the functions and composite types of another build, the generated ones too, so that this build can create its own.
-- What users, triggers and indexes refer to is replaced instead, which keeps its grants and dependants. River has its own.
DO $$
DECLARE
    names text;
BEGIN
    LOCK couplet.couple_state;
    SELECT string_agg(oid::regprocedure::text, ', ') INTO names FROM pg_proc
    WHERE pronamespace = 'couplet'::regnamespace AND NOT starts_with(proname, 'river')
      AND proname NOT IN ('couple', 'overrides', 'conflicts', 'changes', 'refuse_write', 'journal_rows', 'unambiguous',
                          'whole_number', 'whole_day', 'whole_time', 'whole_digits', 'mask');
    IF names IS NOT NULL THEN
        EXECUTE 'DROP FUNCTION ' || names;
    END IF;
    SELECT string_agg(reltype::regtype::text, ', ') INTO names FROM pg_class WHERE relnamespace = 'couplet'::regnamespace AND relkind = 'c';
    IF names IS NOT NULL THEN
        EXECUTE 'DROP TYPE ' || names;
    END IF;
END $$;
