-- The pattern of staff/baseline.sql, with one MERGE for each target.
{{- $key := (index .Handle 0).Name}}
\ir ../session.sql
BEGIN;
CREATE TEMP TABLE delivery ({{each "@ #" .Handle .Cells}}) ON COMMIT DROP;
\copy delivery FROM pstdin (FORMAT csv, HEADER)
ANALYZE delivery ({{each "@" .Handle}});
{{range .Targets -}}
MERGE INTO {{.Name}} t
USING (
    SELECT p.id, {{each "d.@" $.Handle .Cells}}
    FROM delivery d FULL JOIN {{.Name}} p ON ({{each "p.@" $.Handle}}) = ({{each "d.@" $.Handle}})
    WHERE d.{{$key}} IS NULL OR p.{{$key}} IS NULL
       OR ({{each "d.@" .Cells}}) IS DISTINCT FROM ({{each "p.@" .Cells}})
) diff ON diff.id = t.id
WHEN NOT MATCHED THEN
    INSERT ({{each "@" $.Handle .Cells}}) VALUES ({{each "diff.@" $.Handle .Cells}})
WHEN MATCHED AND diff.{{$key}} IS NULL THEN
    DELETE
WHEN MATCHED THEN
    UPDATE SET {{each "@ = diff.@" .Cells}};
{{end -}}
COMMIT;
