-- What a couple's writes left in a row's unsynced columns, where neither the catalog nor the configuration can say:
-- by on_insert, missing.set or a trigger. A foreign key to the couple would be checked for every row.
CREATE TABLE couplet.written_cells (
    couple_id integer NOT NULL,
    row_key   uuid NOT NULL,   -- a digest of the handle
    digests   uuid[] NOT NULL, -- one for each cell
    PRIMARY KEY (couple_id, row_key)
);

-- What a couple's writes have shown of a timestamp column: whether a trigger set it to the time of every insert, and of every update.
CREATE TABLE couplet.trigger_timestamps (
    couple_id integer NOT NULL REFERENCES couplet.couple_state ON DELETE CASCADE,
    name      text NOT NULL,
    on_insert boolean, -- NULL is not known yet
    on_update boolean,
    PRIMARY KEY (couple_id, name)
);
