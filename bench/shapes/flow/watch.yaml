streams:
  staff:
    source: {directory: inbox, archive: archive, settle: 0s}
    load: upsert
    key: [emp_no]
    protocol: auto
    couples:
      - {name: people, target: person, handle: [emp_no]}
