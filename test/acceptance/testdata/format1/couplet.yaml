database: ${TEST_DATABASE}
streams:
  hr:
    source: {file: hr.csv}
    max_rejects: 1
    couples:
      - {name: departments, target: department, handle: [code], distinct: true, columns: {code: dept}}
      - name: people
        target: person
        handle: [emp]
        columns: {emp: emp, name: name, department_id: {lookup: department, by: {code: dept}}}
  flow:
    source: {directory: in, settle: 0s}
    load: upsert
    key: [sku]
    couples:
      - {name: stock, target: stock, handle: [sku]}
  crm:
    source: {command: [sh, crm.sh], cursor: seq}
    load: upsert
    key: [id]
    couples:
      - {name: customers, target: customer, handle: [id]}
