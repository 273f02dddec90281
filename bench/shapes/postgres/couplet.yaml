streams:
  staff:
    source: {postgres: "${UPSTREAM}", table: staff}
    couples:
      - {name: people, target: person, handle: [emp_no]}
