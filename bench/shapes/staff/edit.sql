-- Local edits to one row in a hundred.
UPDATE person SET title = 'Director' WHERE emp_no LIKE '%00';
