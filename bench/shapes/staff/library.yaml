database: ${LAB_URL}
streams:
  staff:
    source: {file: "-"}
    couples:
      - {name: people, target: person, handle: [emp_no]}
