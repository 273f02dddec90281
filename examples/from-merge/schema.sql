CREATE TABLE person (
    emp_no     integer PRIMARY KEY,
    email      text NOT NULL,
    city       text,
    active     boolean NOT NULL DEFAULT true,
    updated_at timestamptz
);
