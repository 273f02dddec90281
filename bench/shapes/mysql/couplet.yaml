streams:
  staff:
    source: {mysql: "${UPSTREAM}", table: staff}
    couples:
      - {name: people, target: person, handle: [emp_no]}
