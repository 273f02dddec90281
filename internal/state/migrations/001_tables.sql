CREATE SCHEMA IF NOT EXISTS couplet;

CREATE TABLE couplet.version (
    format   integer NOT NULL,
    routines text NOT NULL -- digest of the fixed functions and views that are installed
);
INSERT INTO couplet.version VALUES (0, '');

CREATE TABLE couplet.stream_state (
    id           integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name         text NOT NULL UNIQUE,
    config_path  text NOT NULL,
    position     integer NOT NULL,
    source       text NOT NULL,
    load         text NOT NULL,
    scope        text[] NOT NULL,
    assertions   text[] NOT NULL,
    search_path  text NOT NULL,
    timezone     text NOT NULL,
    table_schema text,
    table_name   text,
    managed      boolean NOT NULL DEFAULT false, -- Couplet made the stream table, and alone writes it
    last_row     bigint NOT NULL DEFAULT 0       -- the highest _couplet_row ever given
);

CREATE TABLE couplet.couple_state (
    id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    stream_id  integer NOT NULL REFERENCES couplet.stream_state ON DELETE CASCADE,
    name       text NOT NULL,
    position   integer NOT NULL,
    target     regclass NOT NULL,
    definition jsonb NOT NULL,              -- the couple as configured
    layout     jsonb NOT NULL DEFAULT '{}', -- what the columns of its base table mean
    runtime    jsonb NOT NULL DEFAULT '{}', -- what the fixed functions need to know of it
    digest     text NOT NULL DEFAULT '',    -- of everything that its functions were generated from
    seen_row   bigint NOT NULL DEFAULT 0,   -- stream table rows up to this _couplet_row are coupled
    known_rows bigint NOT NULL DEFAULT 0,   -- handles that upstream had at the last run
    UNIQUE (stream_id, name)
);

CREATE TABLE couplet.runs (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    stream      text NOT NULL,
    command     text NOT NULL,
    status      text NOT NULL CHECK (status IN ('done', 'failed', 'cancelled')),
    started_at  timestamptz NOT NULL,
    finished_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    run_by      text NOT NULL DEFAULT session_user,
    version     text,
    refresh     jsonb,
    couples     jsonb,
    error       text
);
CREATE INDEX ON couplet.runs (stream, id);
