-- Room for a baseline to hold the delivery, and to hash it, in memory.
SET temp_buffers = '512MB';
SET work_mem = '512MB';
SET jit = off;
