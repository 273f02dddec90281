CREATE TABLE person (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    emp_no     text NOT NULL UNIQUE,
    first_name text,
    last_name  text,
    email      text,
    dept       text,
    title      text,
    salary     numeric(12, 2),
    hired      date,
    active     boolean,
    grade      integer,
    updated    timestamptz,
    address    text,
    note       text -- not in the feed
);
