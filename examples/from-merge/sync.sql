BEGIN;
CREATE TEMP TABLE feed (emp_no integer, email text, city text);
\copy feed FROM people.csv (FORMAT csv, HEADER)
MERGE INTO person p USING feed f ON p.emp_no = f.emp_no
WHEN MATCHED AND (p.email, p.city) IS DISTINCT FROM (lower(f.email), f.city) THEN
    UPDATE SET email = lower(f.email), city = f.city, updated_at = now()
WHEN NOT MATCHED THEN
    INSERT (emp_no, email, city, updated_at) VALUES (f.emp_no, lower(f.email), f.city, now());
UPDATE person SET active = emp_no IN (SELECT emp_no FROM feed);
COMMIT;
