streams:
  feed:
    source: {file: "-"}
    couples:
{{- range .Targets}}
      - {name: {{.Name}}, target: {{.Name}}, handle: [{{each "@" $.Handle}}]}
{{- end}}
