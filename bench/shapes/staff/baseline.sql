\ir ../session.sql
BEGIN;
\ir receive.sql
ANALYZE delivery (emp_no);
\ir merge.sql
COMMIT;
