CREATE TEMP TABLE delivery (
    emp_no text, first_name text, last_name text, email text, dept text, title text, salary numeric(12, 2),
    hired date, active boolean, grade integer, updated timestamptz, address text
) ON COMMIT DROP;
\copy delivery FROM pstdin (FORMAT csv, HEADER)
