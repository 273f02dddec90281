streams:
  staff:
    source: {sqlite: "${UPSTREAM}", table: staff}
    couples:
      - {name: people, target: person, handle: [emp_no]}
