\ir ../staff/schema.sql

ALTER TABLE person
    ADD tenant_id integer NOT NULL,
    DROP CONSTRAINT person_emp_no_key,
    ADD UNIQUE (tenant_id, emp_no);
