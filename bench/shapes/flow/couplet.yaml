vars: {INBOX: inbox, LOAD: auto}
streams:
  staff:
    source: {directory: "${INBOX}", settle: 0s}
    load: upsert
    key: [emp_no]
    protocol: ${LOAD}
    couples:
      - {name: people, target: person, handle: [emp_no]}
