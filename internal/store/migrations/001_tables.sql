-- IF NOT EXISTS would ask for the right to create schemas even where a DBA has made this one.
DO $$ BEGIN
    IF to_regnamespace('couplet') IS NULL THEN
        CREATE SCHEMA couplet;
    END IF;
END $$;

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
    key          text[] NOT NULL DEFAULT '{}',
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
    shape      text NOT NULL DEFAULT '',    -- couplet.shape of the target at that time
    seen_row   bigint NOT NULL DEFAULT 0,   -- stream table rows up to this _couplet_row are coupled
    behind     boolean NOT NULL DEFAULT true, -- refreshed or changed since it last ran
    remapped   boolean NOT NULL DEFAULT false, -- its handle is computed in another way since then
    UNIQUE (stream_id, name)
);

CREATE TABLE couplet.slice_state (
    couple_id integer NOT NULL REFERENCES couplet.couple_state ON DELETE CASCADE,
    slice     text NOT NULL,   -- the scope's values as a JSON object, which is empty without a scope
    known     bigint NOT NULL, -- handles that upstream had in it at the last run
    PRIMARY KEY (couple_id, slice)
);

CREATE TYPE couplet.difference AS (kind text, handle text[], "column" text, local text, upstream text, reason text);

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

CREATE TYPE couplet.deferrals AS (all_names text, deferred_names text);
