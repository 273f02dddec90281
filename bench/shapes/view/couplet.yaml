streams:
  staff:
    source: none
    couples:
      - {name: people, from: delivery, target: person, handle: [emp_no]}
