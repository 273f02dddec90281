TRUNCATE upstream;
\copy upstream FROM pstdin (FORMAT csv, HEADER)
