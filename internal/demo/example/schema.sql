CREATE TABLE person (
    id     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    emp_no text NOT NULL UNIQUE,
    name   text NOT NULL,
    dept   text,
    hired  date,
    salary integer
);
