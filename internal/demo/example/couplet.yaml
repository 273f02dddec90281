database: ${DATABASE_URL}
streams:
  hr:
    source: {file: people.csv}
    couples:
      - name: people
        target: person
        handle: [emp_no]
