-- One pass finds the rows that differ, and only those are written.
-- Local edits are overwritten, and nothing is checked.
MERGE INTO person
USING (
    SELECT p.id, d.*
    FROM delivery d FULL JOIN person p ON p.emp_no = d.emp_no
    WHERE d.emp_no IS NULL OR p.emp_no IS NULL
       OR (d.first_name, d.last_name, d.email, d.dept, d.title, d.salary,
           d.hired, d.active, d.grade, d.updated, d.address)
          IS DISTINCT FROM
          (p.first_name, p.last_name, p.email, p.dept, p.title, p.salary,
           p.hired, p.active, p.grade, p.updated, p.address)
) diff ON diff.id = person.id
WHEN NOT MATCHED THEN
    INSERT (emp_no, first_name, last_name, email, dept, title, salary, hired, active, grade, updated, address)
    VALUES (diff.emp_no, diff.first_name, diff.last_name, diff.email, diff.dept, diff.title, diff.salary,
            diff.hired, diff.active, diff.grade, diff.updated, diff.address)
WHEN MATCHED AND diff.emp_no IS NULL THEN
    DELETE
WHEN MATCHED THEN
    UPDATE SET first_name = diff.first_name, last_name = diff.last_name, email = diff.email, dept = diff.dept,
               title = diff.title, salary = diff.salary, hired = diff.hired, active = diff.active,
               grade = diff.grade, updated = diff.updated, address = diff.address;
