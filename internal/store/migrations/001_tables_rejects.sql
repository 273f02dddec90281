
-- Bad rows that max_rejects let a run set aside. A snapshot replaces those of the slices that it holds.
CREATE TABLE couplet.rejected_rows (
    stream_id   integer NOT NULL REFERENCES couplet.stream_state ON DELETE CASCADE,
    rejected_at timestamptz NOT NULL DEFAULT now(),
    source      text NOT NULL,
    line        bigint NOT NULL,
    "column"    text,
    reason      text NOT NULL,
    raw         text NOT NULL,
    -- The cells that could be read, as text that the server accepts, by stream table column. NULL if the record could not be split.
    cells       jsonb,
    -- Those of the scope's values that are known, which its constants are even where cells is NULL.
    slice       jsonb NOT NULL DEFAULT '{}'
);
CREATE INDEX ON couplet.rejected_rows (stream_id);
