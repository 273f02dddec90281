CREATE TABLE product (
    id    bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    sku   text NOT NULL UNIQUE,
    name  text NOT NULL,
    price numeric(8, 2) NOT NULL
);

CREATE TABLE order_line (product_id bigint NOT NULL REFERENCES product, quantity integer NOT NULL);
