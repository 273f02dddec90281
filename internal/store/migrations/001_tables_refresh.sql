
CREATE TABLE couplet.refresh_state (
    stream_id integer PRIMARY KEY REFERENCES couplet.stream_state ON DELETE CASCADE,
    seed      bigint NOT NULL, -- of the fingerprints
    scope     text NOT NULL,   -- the columns of couplet.stream_<id>_slices, which numbers the slices
    fed       text[] NOT NULL, -- the columns of a user-made stream table that the last delivery had
    -- By column with no format, whether fingerprinted dates have had the day first (1), the month (2) or both (3).
    date_orders jsonb NOT NULL DEFAULT '{}'
);

-- The fingerprints of a stream table's rows. Deleting those of a stream costs it one slow run.
CREATE TABLE couplet.fingerprints (
    stream_id integer NOT NULL REFERENCES couplet.stream_state ON DELETE CASCADE,
    slice     bigint NOT NULL, -- 0 for a stream with no scope
    segment   bigint NOT NULL,
    signature text NOT NULL,   -- of everything that decides which row a record gives
    hashes    bytea NOT NULL,
    added     bytea NOT NULL,
    removed   bytea NOT NULL,
    PRIMARY KEY (stream_id, slice, segment)
);
-- Hashes do not compress, and the attempt costs more than the transfer.
ALTER TABLE couplet.fingerprints ALTER hashes SET STORAGE EXTERNAL;
