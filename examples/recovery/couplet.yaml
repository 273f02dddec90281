streams:
  hr:
    source: {file: monday.csv}
    couples:
      - {name: people, target: person, handle: [emp_no]}
