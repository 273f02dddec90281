streams:
  hr:
    source: {file: people.csv}
    couples:
      - name: people
        target: person
        handle: [emp_no]
        columns: {email: {sql: lower(email)}, city: city}
        on_write: {updated_at: {sql: now()}}
        missing: {set: {active: false}}
