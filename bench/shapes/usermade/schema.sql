\ir ../staff/schema.sql

-- The stream table, which Couplet uses as it is.
CREATE TABLE received AS
SELECT emp_no, first_name, last_name, email, dept, title, salary, hired, active, grade, updated, address FROM person;
