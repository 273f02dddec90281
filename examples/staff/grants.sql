GRANT SELECT, INSERT, UPDATE, DELETE ON person TO loader;
GRANT USAGE ON SEQUENCE person_id_seq TO loader;
GRANT SELECT ON badge TO loader;
