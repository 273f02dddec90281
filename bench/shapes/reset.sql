-- Makes the database "run" a copy of :template, all in shared buffers and with nothing left to flush.
SET client_min_messages = warning;
DROP DATABASE IF EXISTS run WITH (FORCE);
CREATE DATABASE run TEMPLATE :"template" STRATEGY file_copy;
\connect run
CREATE EXTENSION pg_prewarm;
SELECT sum(pg_prewarm(oid)) FROM pg_class WHERE relkind IN ('r', 'i', 't', 'm') \gset
CHECKPOINT;
