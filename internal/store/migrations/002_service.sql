
ALTER TABLE couplet.runs
    ADD requested_by text,   -- the person, where the console or a program knows one
    ADD guards       text[], -- the guard that stopped the run
    ADD approves     bigint; -- the stopped run whose delivery this one was let through for

-- More about each release, and about a stream's latest runs.
CREATE TABLE couplet.run_details (
    run_id   bigint PRIMARY KEY REFERENCES couplet.runs ON DELETE CASCADE,
    stream   text,  -- NULL for a release, whose details last as long as it does
    changes  jsonb, -- a sample or, where a guard stopped the run, of the rows at stake
    rejects  jsonb,
    approval jsonb  -- the delivery's digest, and the guards that approving it lets pass
);
CREATE INDEX ON couplet.run_details (stream, run_id);

ALTER TABLE couplet.controls ADD cancelled_at timestamptz; -- runs that began before then are to end

-- How far a stream's run has come. It is written from outside the run's transaction.
CREATE TABLE couplet.progress (
    stream   text PRIMARY KEY,
    noted_at timestamptz NOT NULL,
    progress jsonb NOT NULL
);

-- What serve has announced of each stream.
CREATE TABLE couplet.alerts (
    stream      text PRIMARY KEY,
    known_since timestamptz NOT NULL DEFAULT now(),
    seen_run    bigint NOT NULL,
    error       text NOT NULL DEFAULT '', -- empty unless the stream is failing
    stale       boolean NOT NULL DEFAULT false
);

-- Their successors have other parameters.
DROP FUNCTION IF EXISTS couplet.trip(integer, jsonb, text, text), couplet.enlarge_buffers();
