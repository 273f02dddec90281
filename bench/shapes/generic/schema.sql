{{range .Targets -}}
CREATE TABLE {{.Name}} (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    {{each "@ # NOT NULL" $.Handle}},
    {{each "@ #" .Cells}},
    UNIQUE ({{each "@" $.Handle}})
);
{{end -}}
