CREATE OR REPLACE VIEW couplet.stream_tables AS
SELECT s.*, t.source, t.load, t.scope, t.key, t.table_schema, t.table_name, t.managed, t.last_row
FROM couplet.stream_state s JOIN couplet.table_state t ON t.stream_id = s.id;
