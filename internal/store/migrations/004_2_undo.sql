-- One load and merge. A run of a directory has several, and an undo has one for each that it reverses.
CREATE TABLE couplet.journal_merges (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    stream_id  integer NOT NULL,
    run_id     bigint,        -- this, command and at are NULL until the run ends
    command    text,
    at         timestamptz,
    undoes     bigint,        -- the run that an undo went back to
    timezone   text NOT NULL, -- in which the journal has its times
    couples    jsonb,         -- how far each couple had come before, as some columns of couplet.couple_state
    last_rows  jsonb,         -- the last row number of each stream table before, by its id
    kept_rows  jsonb,         -- likewise, the later rows that an undo leaves, since what they replaced was erased
    traits     jsonb,         -- likewise, its traits in couplet.refresh_state
    deliveries jsonb,         -- what was loaded, each as {digest, name, increment}
    obstacle   text           -- why it can no longer be undone
);
CREATE INDEX ON couplet.journal_merges (stream_id, at);
CREATE INDEX ON couplet.journal_merges (run_id);

-- A step that has a relation is what a foreign key did to that table. Its handles are the values of the primary key, which key names.
ALTER TABLE couplet.journal_steps ADD merge_id bigint, ADD relation regclass, ADD key text[];
CREATE INDEX ON couplet.journal_steps (merge_id);

-- The rows that a merge added to or removed from Couplet's own tables, each as the text of a row. An update is both.
CREATE TABLE couplet.journal_rows (
    merge_id bigint NOT NULL,
    id       bigint GENERATED ALWAYS AS IDENTITY,
    relation regclass NOT NULL,
    added    boolean NOT NULL,
    width    integer NOT NULL, -- the number of columns that the table had
    images   text[] NOT NULL,
    PRIMARY KEY (merge_id, id)
);
ALTER TABLE couplet.journal_rows ALTER images SET STORAGE EXTERNAL;

-- What undone runs had loaded, which a run takes again only when it is forced to.
CREATE TABLE couplet.undone_deliveries (
    stream_id integer NOT NULL REFERENCES couplet.stream_state ON DELETE CASCADE,
    digest    text NOT NULL,
    couple_id integer, -- set where the digest is of all that this couple's source gave
    run_id    bigint NOT NULL,
    undone_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (stream_id, digest)
);

-- What an undo left, as a types.UndoReport.
ALTER TABLE couplet.runs ADD undo jsonb;
