-- Makes the table staff of the database :upstream hold the delivery.
SET client_min_messages = warning;
SELECT format('CREATE DATABASE %I', :'upstream') WHERE :'upstream' NOT IN (SELECT datname FROM pg_database) \gexec
\connect :upstream
SET client_min_messages = warning;
DROP TABLE IF EXISTS staff;
CREATE TABLE staff (
    emp_no text, first_name text, last_name text, email text, dept text, title text, salary numeric(12, 2),
    hired date, active boolean, grade integer, updated timestamptz, address text
);
\copy staff FROM pstdin (FORMAT csv, HEADER)
ALTER TABLE staff ADD PRIMARY KEY (emp_no);
CREATE INDEX ON staff (updated);
VACUUM ANALYZE staff;
