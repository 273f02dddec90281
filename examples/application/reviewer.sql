CREATE ROLE reviewer LOGIN;
GRANT USAGE ON SCHEMA couplet TO reviewer;
GRANT EXECUTE ON FUNCTION couplet.overrides, couplet.conflicts TO reviewer;
GRANT SELECT ON couplet.journal, couplet.journal_steps TO reviewer; -- for couplet.changes
GRANT SELECT ON couplet.streams, couplet.couples, couplet.runs, couplet.rejects TO reviewer;
