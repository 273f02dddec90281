CREATE TABLE product (
    sku   text PRIMARY KEY,
    name  text NOT NULL,
    price numeric(8,2)
);
