CREATE TABLE person (
    id     serial PRIMARY KEY,
    emp_no integer NOT NULL UNIQUE,
    email  text NOT NULL UNIQUE,
    city   text,
    note   text
);

CREATE TABLE badge (person_id integer NOT NULL REFERENCES person ON DELETE CASCADE);
