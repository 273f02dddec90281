CREATE TABLE note (id bigint PRIMARY KEY, name text NOT NULL, note text);
