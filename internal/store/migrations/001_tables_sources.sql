
-- How far each incremental source has been read. Deleting a row costs one full extraction.
CREATE TABLE couplet.cursors (
    stream_id    integer NOT NULL REFERENCES couplet.stream_state ON DELETE CASCADE,
    slice        text NOT NULL,
    signature    text NOT NULL,
    columns      text[] NOT NULL,
    cursor       text NOT NULL,        -- opaque: the connector's own
    extracted_at timestamptz NOT NULL, -- by the source's clock
    full_at      timestamptz NOT NULL,
    PRIMARY KEY (stream_id, slice)
);
