vars: {INBOX: inbox, LOAD: auto}
streams:
  staff:
    source: {directory: "${INBOX}", settle: 0s}
    load: upsert
    key: [emp_no]
    protocol: ${LOAD}
    couples:
      - {name: departments, target: department, handle: [code], distinct: true, columns: {code: dept}}
      - name: people
        target: person
        handle: [emp_no]
        columns:
          department_id: {lookup: department, by: {code: dept}}
          first_name: first_name
          last_name: last_name
          email: email
          address: address
