-- Overrides whose upstream value has changed since the edit, and that nobody has reviewed. Values are text.
-- No run sees a later local edit as it is made, so a row counts only while its cell is an override with the value local.
CREATE TABLE couplet.conflicting_cells (
    couple_id  integer REFERENCES couplet.couple_state ON DELETE CASCADE,
    handle     text[],
    "column"   text,                 -- or the path of a part of it
    local      text,                 -- what the target had when upstream changed
    earlier    text,                 -- what upstream had when the edit was made or last reviewed
    changed_at timestamptz NOT NULL, -- this and run_id are of upstream's latest change
    run_id     bigint,               -- NULL until the run ends
    PRIMARY KEY (couple_id, handle, "column")
);
CREATE INDEX ON couplet.conflicting_cells (couple_id) WHERE run_id IS NULL;

-- What a keep did and left, as a types.ReleaseReport.
ALTER TABLE couplet.runs ADD keep jsonb;
