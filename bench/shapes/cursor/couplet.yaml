streams:
  staff:
    source: {postgres: "${UPSTREAM}", table: staff, cursor: updated}
    load: upsert
    key: [emp_no]
    couples:
      - {name: people, target: person, handle: [emp_no]}
