streams:
  hr:
    source: {file: monday.csv}
    couples:
      - name: employees
        target: person
        handle: [emp_no]
