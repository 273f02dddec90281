CREATE TABLE room_register (code text PRIMARY KEY, seats integer NOT NULL);
INSERT INTO room_register VALUES ('A1', 12), ('B2', 40);

CREATE TABLE room (code text PRIMARY KEY, seats integer NOT NULL);
