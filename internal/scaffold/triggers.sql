-- The triggers that can set a column of a row that is inserted into or updated in table $1.
SELECT t.tgtype & 4 <> 0, p.proname, p.prosrc, split_part(encode(t.tgargs, 'escape'), '\000', 1),
       coalesce(substring(pg_get_triggerdef(t.oid) FROM ' WHEN (.*) EXECUTE FUNCTION '), '')
FROM pg_trigger t
JOIN pg_proc p ON p.oid = t.tgfoid
WHERE t.tgrelid = $1::oid AND NOT t.tgisinternal AND t.tgenabled IN ('O', 'A')
  AND t.tgtype & 3 = 3 AND t.tgtype & 20 <> 0 -- 1 is FOR EACH ROW, 2 BEFORE, 4 INSERT and 16 UPDATE
