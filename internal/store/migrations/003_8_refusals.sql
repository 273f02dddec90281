ALTER TABLE couplet.table_state ADD max_rejects integer NOT NULL DEFAULT 0;

-- The couples whose targets the stream's runs have been seen to write through a trigger, a rule or a cascading key.
ALTER TABLE couplet.stream_state ADD watched_couples integer[] NOT NULL DEFAULT '{}';

-- Bad rows that a target refused, and max_rejects let a run set aside. They stay in the stream table, and each run tries them again.
CREATE TABLE couplet.refused_rows (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    couple_id   integer NOT NULL REFERENCES couplet.couple_state ON DELETE CASCADE,
    rejected_at timestamptz NOT NULL DEFAULT now(),
    counted     boolean NOT NULL, -- towards this run's max_rejects
    source_row  text,
    source      text,             -- this and line are NULL unless the row is in the run's delivery
    line        bigint,
    "column"    text,
    reason      text NOT NULL,
    handle      text NOT NULL
);
CREATE INDEX ON couplet.refused_rows (couple_id);

-- What upstream says of the rows whose update waits, since their entries keep the base that they had.
CREATE TABLE couplet.waiting_updates (
    couple_id integer REFERENCES couplet.couple_state ON DELETE CASCADE,
    identity  text,           -- the entry's, as the text of a row
    cells     jsonb NOT NULL, -- each value as text, under the name of its column in the base table
    PRIMARY KEY (couple_id, identity)
);
