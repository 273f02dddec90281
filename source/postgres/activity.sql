-- The clock and the open transactions. Every role sees that a transaction is open, but not always since when.
WITH open (id, began) AS (
    SELECT l.virtualxid, a.xact_start
    FROM pg_catalog.pg_locks l JOIN pg_catalog.pg_stat_activity a USING (pid)
    WHERE l.locktype = 'virtualxid' AND l.mode = 'ExclusiveLock' AND l.pid <> pg_backend_pid()
      AND a.datname = current_database() AND a.usesysid IS NOT NULL AND NOT pg_is_in_recovery()
    UNION ALL
    SELECT transaction::text, NULL FROM pg_catalog.pg_prepared_xacts WHERE database = current_database()
), numbers AS (
    SELECT pg_snapshot_xmin(s)::text::int8 AS ended, pg_snapshot_xmax(s)::text::int8 + age(pg_snapshot_xmax(s)::xid) AS begun
    FROM pg_current_snapshot() s
), oldest (began) AS (
    SELECT least(now(), min(began)) FROM open
)
SELECT (extract(epoch FROM now()) * 1e6)::int8, (extract(epoch FROM oldest.began) * 1e6)::int8,
       EXISTS (SELECT FROM open WHERE began IS NULL) OR pg_is_in_recovery() AND ended < begun,
       ARRAY(SELECT id FROM open), ended, begun, pg_is_in_recovery()
FROM numbers, oldest
