streams:
  staff:
    source: {file: "-"}
    table: received
    couples:
      - {name: people, target: person, handle: [emp_no]}
