-- How many overrides of a column max_overrides no longer counts: a run was let past them, or adopt: local made them.
CREATE TABLE couplet.accepted_overrides (
    couple_id integer NOT NULL REFERENCES couplet.couple_state ON DELETE CASCADE,
    slice     text NOT NULL,
    name      text NOT NULL,
    rows      bigint NOT NULL,
    PRIMARY KEY (couple_id, slice, name)
);

-- The slices whose snapshots have ended with a line end. Each may come from another program.
CREATE TABLE couplet.line_ends (
    table_id integer NOT NULL REFERENCES couplet.table_state ON DELETE CASCADE,
    slice    jsonb NOT NULL,
    lacking  boolean NOT NULL, -- the latest did not
    PRIMARY KEY (table_id, slice)
);
CREATE INDEX ON couplet.line_ends (table_id) WHERE lacking;
