streams:
  staff:
    source: {file: "-"}
    scope: {tenant_id: "${TENANT}"}
    couples:
      - {name: people, target: person, handle: [tenant_id, emp_no]}
