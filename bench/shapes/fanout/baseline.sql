\ir ../session.sql
BEGIN;
\ir ../staff/receive.sql
ANALYZE delivery (emp_no, dept);

CREATE TEMP TABLE codes ON COMMIT DROP AS SELECT DISTINCT dept AS code FROM delivery;
INSERT INTO department (code) SELECT code FROM codes EXCEPT SELECT code FROM department;

MERGE INTO person
USING (
    SELECT p.id, d.*
    FROM (
        SELECT emp_no, department.id AS department_id, first_name, last_name, email, address
        FROM delivery JOIN department ON code = dept
    ) d LEFT JOIN person p ON p.emp_no = d.emp_no
    WHERE (d.department_id, d.first_name, d.last_name, d.email, d.address)
          IS DISTINCT FROM (p.department_id, p.first_name, p.last_name, p.email, p.address)
) diff ON diff.id = person.id
WHEN NOT MATCHED THEN
    INSERT (emp_no, department_id, first_name, last_name, email, address)
    VALUES (diff.emp_no, diff.department_id, diff.first_name, diff.last_name, diff.email, diff.address)
WHEN MATCHED THEN
    UPDATE SET department_id = diff.department_id, first_name = diff.first_name, last_name = diff.last_name,
               email = diff.email, address = diff.address;

-- Everyone has a contract, so this one pass also finds the people who have left.
CREATE TEMP TABLE diff ON COMMIT DROP AS
SELECT c.emp_no AS known, d.emp_no, d.title, d.salary, d.hired, d.active, d.grade, d.updated
FROM delivery d FULL JOIN contract c ON c.emp_no = d.emp_no
WHERE d.emp_no IS NULL OR c.emp_no IS NULL
   OR (d.title, d.salary, d.hired, d.active, d.grade, d.updated)
      IS DISTINCT FROM (c.title, c.salary, c.hired, c.active, c.grade, c.updated);
ANALYZE diff (known, emp_no);

MERGE INTO contract USING diff ON diff.known = contract.emp_no
WHEN NOT MATCHED THEN
    INSERT VALUES (diff.emp_no, diff.title, diff.salary, diff.hired, diff.active, diff.grade, diff.updated)
WHEN MATCHED AND diff.emp_no IS NULL THEN
    DELETE
WHEN MATCHED THEN
    UPDATE SET title = diff.title, salary = diff.salary, hired = diff.hired, active = diff.active,
               grade = diff.grade, updated = diff.updated;

DELETE FROM person WHERE emp_no IN (SELECT known FROM diff WHERE emp_no IS NULL);
DELETE FROM department WHERE code NOT IN (SELECT code FROM codes);
COMMIT;
