-- What a couple's writes left in a row's unsynced columns, where neither the catalog nor the configuration can say:
-- by on_insert, missing.set or a trigger. A foreign key to the couple would be checked for every row.
CREATE TABLE couplet.written_cells (
    couple_id integer NOT NULL,
    row_key   uuid NOT NULL,   -- a digest of the handle
    digests   uuid[] NOT NULL, -- one for each cell
    PRIMARY KEY (couple_id, row_key)
);

-- The columns that a trigger was seen to set to the time of a couple's write.
CREATE TABLE couplet.trigger_timestamps (
    couple_id integer NOT NULL REFERENCES couplet.couple_state ON DELETE CASCADE,
    name      text NOT NULL,
    PRIMARY KEY (couple_id, name)
);
