#!/bin/sh
# How the build 5cb8f7a left format2_enums.sql.gz. See format2.sh.
set -eu
sql() { psql -Xq -v ON_ERROR_STOP=1 -d "$TEST_DATABASE" -c "$1"; }
sync() { stream=$1; shift; printf '%s\n' "$@" >"$stream.csv"; couplet run "$stream"; }

sql "CREATE TYPE mood AS ENUM ('ok', 'sad'); CREATE DOMAIN grade AS int; CREATE TYPE size AS ENUM ('small', 'large');
    CREATE TABLE parent (id serial PRIMARY KEY, mood mood UNIQUE);
    CREATE TABLE thing (k int PRIMARY KEY, mood mood, moods mood[], grades grade[], parent_id int REFERENCES parent, note text);
    CREATE TABLE shirt (k int PRIMARY KEY, size size);
    CREATE TABLE coat (k int PRIMARY KEY, size size)"

sync sliced k,mood,moods,grades '1,ok,{ok},{1}' '2,ok,{ok},{2}' '3,ok,{ok},{3}' '4,sad,{sad},{4}'
sql "UPDATE thing SET note = 'mine' WHERE k = 3"
sync sliced k,mood,moods,grades '1,ok,{ok},{1}' '2,ok,{ok},{2}'
sql "UPDATE thing SET mood = 'sad' WHERE k = 1; DELETE FROM thing WHERE k = 2"

sync viewed k,size 1,small
sql "CREATE VIEW my_sizes AS SELECT size FROM couplet_data.viewed"
sync ordered k,size 1,small 2,large

pg_dump --inserts --no-owner -d "$TEST_DATABASE" | sed -e '/^\\\(un\)\{0,1\}restrict /d' -e "s|$PWD|/srv/feeds|g" | gzip -9n >../format2_enums.sql.gz
