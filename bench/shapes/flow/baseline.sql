-- One small file. Local edits are overwritten, and nothing records that the file was loaded.
BEGIN;
\ir ../staff/receive.sql
INSERT INTO person (emp_no, first_name, last_name, email, dept, title, salary, hired, active, grade, updated, address)
SELECT * FROM delivery
ON CONFLICT (emp_no) DO UPDATE
SET first_name = excluded.first_name, last_name = excluded.last_name, email = excluded.email, dept = excluded.dept,
    title = excluded.title, salary = excluded.salary, hired = excluded.hired, active = excluded.active,
    grade = excluded.grade, updated = excluded.updated, address = excluded.address;
COMMIT;
