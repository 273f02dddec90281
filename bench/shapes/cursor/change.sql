-- One upstream row in a hundred changes now. None is deleted, which a cursor would not see.
\connect :upstream
UPDATE staff SET salary = salary + 1, updated = now() WHERE emp_no LIKE '%00';
VACUUM ANALYZE staff;
