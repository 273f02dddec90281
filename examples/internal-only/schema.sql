CREATE TABLE sale (
    email  text NOT NULL,
    amount numeric NOT NULL
);
INSERT INTO sale VALUES ('ada@example.com', 900), ('ada@example.com', 300), ('bob@example.com', 40);

CREATE TABLE customer (
    email text PRIMARY KEY,
    spent numeric NOT NULL,
    tier  text NOT NULL
);
