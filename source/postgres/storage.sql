-- How the table $1, with its partitions and children, is stored.
WITH RECURSIVE family (oid) AS (
    SELECT $1::text::regclass::oid
    UNION
    SELECT i.inhrelid FROM pg_catalog.pg_inherits i JOIN family f ON f.oid = i.inhparent
)
SELECT bool_and(c.relkind = 'p' OR c.relkind IN ('r', 'm') AND a.amname = 'heap') AND has_table_privilege($1::text, 'SELECT') AS addressable,
       bool_or(c.relrowsecurity) AS secured,
       COALESCE(max(pg_relation_size(c.oid)), 0) / current_setting('block_size')::int8 AS pages,
       -- Transaction numbers can be compared only within one life of one server. A crash resets the statistics.
       concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time()),
                 string_agg(c.oid || ':' || c.relfilenode, ',' ORDER BY c.oid)) AS era
FROM family JOIN pg_catalog.pg_class c USING (oid) LEFT JOIN pg_catalog.pg_am a ON a.oid = c.relam
