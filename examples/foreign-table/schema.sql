-- This schema stands in for another database.
CREATE SCHEMA erp;
CREATE TABLE erp.vendor (vendor_no integer PRIMARY KEY, name text NOT NULL);
INSERT INTO erp.vendor VALUES (1, 'Acme'), (2, 'Bolt & Co'), (3, 'Cogs Ltd');

CREATE EXTENSION postgres_fdw;
CREATE SERVER erp FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'HOST', port :'PORT', dbname :'DBNAME');
CREATE USER MAPPING FOR CURRENT_USER SERVER erp OPTIONS (user :'USER');
CREATE FOREIGN TABLE erp_vendor (vendor_no integer, name text) SERVER erp OPTIONS (schema_name 'erp', table_name 'vendor');

CREATE TABLE supplier (
    vendor_no integer PRIMARY KEY,
    name      text NOT NULL,
    active    boolean NOT NULL DEFAULT true
);
