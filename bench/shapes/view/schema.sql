\ir ../staff/schema.sql

-- Filled by something other than Couplet.
CREATE TABLE upstream AS
SELECT emp_no, first_name, last_name, email, dept, title, salary, hired, active, grade, updated, address FROM person;

CREATE VIEW delivery AS
SELECT emp_no, first_name, last_name, lower(email) AS email, dept, title, salary, hired, active, grade, updated, address
FROM upstream;
