CREATE SCHEMA app;
CREATE TABLE app.invoice (id integer PRIMARY KEY, total numeric(8,2), fax text, telex text);
COMMENT ON COLUMN app.invoice.total IS 'Amount due';

CREATE VIEW live_column AS
SELECT c.oid::regclass::text AS table_name, a.attname::text AS name,
       format_type(a.atttypid, a.atttypmod) AS type, col_description(c.oid, a.attnum) AS description
FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
WHERE c.relnamespace = 'app'::regnamespace AND c.relkind IN ('r', 'p') AND a.attnum > 0 AND NOT a.attisdropped;

CREATE TABLE known_table (
    id   integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE
);

CREATE TABLE known_column (
    table_id    integer NOT NULL REFERENCES known_table,
    name        text NOT NULL,
    type        text NOT NULL,
    description text,
    note        text,
    PRIMARY KEY (table_id, name)
);

CREATE VIEW dictionary AS
SELECT t.name AS "table", c.name AS "column", c.type, c.description, c.note
FROM known_table t JOIN known_column c ON c.table_id = t.id
ORDER BY 1, 2;
