
-- The last file that a directory stream loaded under each name.
-- It has one index only: given another on stream_id, a planner without statistics reads all of that for each name.
CREATE TABLE couplet.ledger (
    stream_id integer NOT NULL REFERENCES couplet.stream_state ON DELETE CASCADE,
    name      text COLLATE "C" NOT NULL,
    hash      text NOT NULL, -- SHA-256 of the content
    stamp     text NOT NULL, -- size and times: a file that still has them is not read again
    seen_at   timestamptz NOT NULL DEFAULT now(), -- when it was loaded, or retain last found it in the directory
    PRIMARY KEY (stream_id, name)
);

-- What pause and tune have said. It goes by name, since a stream may be paused before or during its first run.
CREATE TABLE couplet.controls (
    stream   text PRIMARY KEY,
    paused   boolean NOT NULL DEFAULT false,
    protocol text CHECK (protocol IN ('auto', 'stream', 'bulk')), -- NULL leaves it to the configuration
    rate     bigint CHECK (rate >= 0)
);
