
-- When a stream table's rows came, closely enough for retain: those up to last_row were there at noted_at.
CREATE TABLE couplet.row_ages (
    stream_id integer NOT NULL REFERENCES couplet.stream_state ON DELETE CASCADE,
    period    timestamptz NOT NULL, -- each is a hundredth of retain long
    noted_at  timestamptz NOT NULL,
    last_row  bigint NOT NULL,
    PRIMARY KEY (stream_id, period)
);
