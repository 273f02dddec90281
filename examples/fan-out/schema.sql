CREATE TABLE department (
    id   integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    code text NOT NULL UNIQUE,
    name text NOT NULL
);

CREATE TABLE person (
    id            integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    emp_no        integer NOT NULL UNIQUE,
    name          text NOT NULL,
    department_id integer NOT NULL REFERENCES department,
    manager_id    integer REFERENCES person
);

CREATE VIEW chart AS
SELECT p.emp_no, p.name, d.name AS department, m.name AS manager
FROM person p JOIN department d ON d.id = p.department_id LEFT JOIN person m ON m.id = p.manager_id
ORDER BY p.emp_no;
