-- The JSON form of sqlgen.Uses for the view couplet_rows, less the table $1.
SELECT json_build_object(
    'relations', json_agg(DISTINCT (pg_identify_object(refclassid, refobjid, 0)).identity)
        FILTER (WHERE refclassid = 'pg_class'::regclass AND refobjid NOT IN (rule.ev_class, $1::oid)),
    'functions', json_agg(DISTINCT (pg_identify_object('pg_proc'::regclass, coalesce(operator.oprcode::oid, refobjid), 0)).identity)
        FILTER (WHERE refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass)))
FROM pg_rewrite rule
JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = rule.oid
LEFT JOIN pg_operator operator ON refclassid = 'pg_operator'::regclass AND operator.oid = refobjid
WHERE rule.ev_class = 'pg_temp.couplet_rows'::regclass
