CREATE TABLE department (
    id   integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    code text NOT NULL UNIQUE
);

CREATE TABLE person (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    emp_no        text NOT NULL UNIQUE,
    department_id integer NOT NULL REFERENCES department,
    first_name    text,
    last_name     text,
    email         text,
    address       text
);
CREATE INDEX ON person (department_id);

CREATE TABLE contract (
    emp_no  text PRIMARY KEY REFERENCES person (emp_no),
    title   text,
    salary  numeric(12, 2),
    hired   date,
    active  boolean,
    grade   integer,
    updated timestamptz
);
