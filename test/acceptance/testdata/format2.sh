#!/bin/sh
# The history that the build 5cb8f7a went through to leave format2.sql.gz. It is here to be read: the dump is never made anew.
# It ran in a copy of the directory format2, on an empty database named by TEST_DATABASE.
set -eu
sql() { psql -Xq -v ON_ERROR_STOP=1 -d "$TEST_DATABASE" -c "$1"; }
deliver() { stream=$1; shift; printf '%s\n' "$@" >"$stream.csv"; }
sync() { deliver "$@"; couplet run "$1"; }

sql "CREATE TABLE department (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, code text NOT NULL UNIQUE);
    CREATE TABLE person (emp int PRIMARY KEY, name text, email text UNIQUE, department_id int REFERENCES department, note text);
    CREATE TABLE product (sku int PRIMARY KEY, name text, price numeric(6, 2));
    CREATE FUNCTION capitalise() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.name := initcap(NEW.name); RETURN NEW; END';
    CREATE TRIGGER capitalise BEFORE INSERT OR UPDATE ON product FOR EACH ROW EXECUTE FUNCTION capitalise();
    CREATE SCHEMA staging;
    CREATE TABLE staging.club (id int PRIMARY KEY, name text);
    CREATE TABLE member (id int PRIMARY KEY, name text, status text NOT NULL DEFAULT 'new');
    CREATE TABLE alumnus (id int PRIMARY KEY, name text);
    CREATE TABLE budget_line (year int, item text, amount int, PRIMARY KEY (year, item));
    CREATE TABLE budget_total (year int PRIMARY KEY, amount int);
    CREATE TABLE stock (sku int PRIMARY KEY, qty int);
    CREATE TABLE customer (id int PRIMARY KEY, name text);
    CREATE TABLE rate (code text PRIMARY KEY, rate int);
    CREATE TABLE shop (id int PRIMARY KEY, city text);
    CREATE TABLE trial (id int PRIMARY KEY)"

# 1 has overrides, 2 is excluded, 3 is held, 5 is an exclusion that left, 6 is rejected, 7 and 8 wait, and no run has seen 9 go.
sync hr emp,name,email,dept 1,Ann,ann@,A 2,Bob,bob@,A 3,Cy,cy@,C 4,Di,di@,B 5,Ed,ed@,B 6,Flo,flo@,A 9,Ida,ida@,A

# A forgotten stream leaves a gap in the ids.
deliver trial id 1
echo '{database: "${TEST_DATABASE}", streams: {trial: {source: {file: trial.csv}, couples: [{name: trial, target: trial, handle: [id]}]}}}' >trial.yaml
couplet run -c trial.yaml
couplet forget trial
rm trial.yaml trial.csv

sql "UPDATE person SET name = 'Annie', department_id = (SELECT id FROM department WHERE code = 'B') WHERE emp = 1;
    DELETE FROM person WHERE emp IN (2, 5);
    UPDATE person SET note = 'has a key' WHERE emp = 3;
    INSERT INTO person (emp, name, email) VALUES (99, 'Local', 'gus@')"
sync hr emp,name,email,dept 1,Anne,ann@,A 2,Rob,bob@,A 4,Dee,di@,B 6,Flo,flo@,A 7,Gus,gus@,B 8,Hal,cy@,A 9,Ida,ida@,A
sync hr emp,name,email,dept 1,Anne,ann@,A 2,Rob,bob@,A 4,Dee,di@,B 6,Flo,flo@,A,surplus 7,Gus,gus@,B 8,Hal,cy@,A 9,Ida,ida@,A
sql "DELETE FROM person WHERE emp = 9"

# Both have 2, north has left 3 to south, and a trigger has rewritten every name.
sync north sku,name 1,nail 2,nut 3,bolt
sync south sku,name,price 2,hex,0.125 3,bolt,2 4,saw,9
sql "UPDATE product SET price = 8 WHERE sku = 4"
sync north sku,name 1,nail 2,nut

# missing.set has replaced a local value of 2, which is kept as an alumnus.
sync club id,name 1,Ann 2,Bob 3,Cy
sql "UPDATE member SET status = 'gold' WHERE id = 2; UPDATE alumnus SET name = 'Cyrus' WHERE id = 3"
sync club id,name 1,Ann 3,Cy

sync budget year,item,amount 2026,rent,10 2026,food,5
sync budget year,item,amount 2027,rent,11 2027,food,6
sql "UPDATE budget_line SET amount = 4 WHERE (year, item) = (2026, 'food'); UPDATE budget_total SET amount = 20 WHERE year = 2027"

couplet run flow
couplet tune flow --rate 5000
sql "UPDATE stock SET qty = 0 WHERE sku = 2; DELETE FROM stock WHERE sku = 3"

couplet run crm
sql "UPDATE customer SET name = 'ACME' WHERE id = 1"

# missing.set has written a synced column of JPY, and the couple is behind its stream table.
sync rates code,rate EUR,1 GBP,2 NOK,3 USD,4 JPY,5
sync rates code,rate EUR,1 GBP,2 NOK,3 USD,4
sql "UPDATE rate SET rate = 7 WHERE code = 'GBP'"
deliver rates code,rate EUR,10 GBP,20 USD,4 CHF,6
couplet run rates --refresh-only

# max_delete stops the last run.
sync shops id,city 1,Oslo 2,Rome 3,Lima
sync shops id,city 1,Bern && exit 1

sql "CREATE VIEW my_hr AS SELECT emp, name, dept FROM couplet_data.hr;
    CREATE VIEW my_flow AS TABLE couplet_data.flow;
    CREATE VIEW my_streams AS TABLE couplet.streams;
    CREATE VIEW my_couples AS TABLE couplet.couples;
    CREATE VIEW my_rejects AS TABLE couplet.rejects;
    CREATE VIEW my_runs AS TABLE couplet.runs;
    CREATE VIEW my_overrides AS SELECT * FROM couplet.overrides('hr')"

pg_dump --inserts --no-owner -d "$TEST_DATABASE" | sed -e '/^\\\(un\)\{0,1\}restrict /d' -e "s|$PWD|/srv/feeds|g" | gzip -9n >../format2.sql.gz
