CREATE TABLE department (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, code text NOT NULL UNIQUE, name text NOT NULL);
CREATE TABLE person (
    id            int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    emp_no        text NOT NULL UNIQUE,
    name          text NOT NULL,
    title         text,
    email         text,
    department_id int REFERENCES department
);
CREATE TABLE laptop (serial text PRIMARY KEY, person_id int NOT NULL REFERENCES person);
CREATE TABLE account (login text PRIMARY KEY, display_name text NOT NULL);
CREATE TABLE product (sku text PRIMARY KEY, name text NOT NULL, price numeric(10, 2) NOT NULL);
CREATE TABLE stock (sku text PRIMARY KEY, quantity int NOT NULL);
