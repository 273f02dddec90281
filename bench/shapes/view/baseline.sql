\ir ../session.sql
\ir ../staff/merge.sql
