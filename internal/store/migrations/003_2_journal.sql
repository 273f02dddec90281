
-- What a plan does with a row, and with a cell. They outlive a build, since other sessions' temporary tables use them.
CREATE TYPE couplet.action AS ENUM ('insert', 'update', 'none', 'exclude', 'wait');
-- A verdict is written as a word, of which "char" stores the first letter. An enum's four bytes would not fit a plan of 700 columns.
--   write     upstream's value goes into the cell
--   keep      the cell is upstream's, and is right as it is
--   override  the cell has a local edit
--   blocked   and that keeps a change of upstream's out
--   yield     an earlier couple controls the cell
CREATE DOMAIN couplet.verdict AS "char";

-- One application of a plan. A run's steps are numbered in the order of their writes.
-- They have no foreign key to couplet.runs, whose rows may be deleted sooner.
CREATE TABLE couplet.journal_steps (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    stream_id integer NOT NULL,
    couple_id integer NOT NULL,
    run_id    bigint,     -- this and at are NULL until the run ends, just before it commits
    at        timestamptz
);
CREATE INDEX ON couplet.journal_steps (stream_id, at);

-- Changes of one kind to some rows. Values are text, so that no migration of a target affects them.
CREATE TABLE couplet.journal (
    step    bigint NOT NULL,
    action  text NOT NULL,   -- insert, update, delete, override or exclusion
    handles text[] NOT NULL, -- for each row, the parts of its handle
    cells   text[],          -- for each row, equally many {column, before, after}
    id      bigint GENERATED ALWAYS AS IDENTITY,
    PRIMARY KEY (step, id)
);
-- Compressing the arrays would take longer than writing them.
ALTER TABLE couplet.journal ALTER handles SET STORAGE EXTERNAL, ALTER cells SET STORAGE EXTERNAL;
