database: ${TEST_DATABASE}
vars: {RETAIN: 9999d}
streams:
  hr:
    source: {file: hr.csv}
    history: &long 9999d
    max_rejects: 1
    couples:
      - {name: departments, target: department, handle: [code], distinct: true, columns: {code: dept}}
      - name: people
        target: person
        handle: [emp]
        columns: {name: name, email: email, department_id: {lookup: department, by: {code: dept}}}
  north:
    source: {file: north.csv}
    history: *long
    couples:
      - {name: products, target: product, handle: [sku], columns: [name]}
  south:
    source: {file: south.csv}
    history: *long
    couples:
      - {name: products, target: product, handle: [sku], columns: [name, price]}
  club:
    source: {file: club.csv}
    history: *long
    table: staging.club
    couples:
      - {name: members, target: member, handle: [id], columns: [name], missing: {set: {status: left}}}
      - {name: alumni, target: alumnus, handle: [id], missing: keep}
  budget:
    source: {file: budget.csv}
    history: *long
    scope: [year]
    couples:
      - {name: lines, target: budget_line, handle: [year, item]}
      - name: totals
        target: budget_total
        handle: [year]
        from: {query: "SELECT year, sum(amount) AS amount FROM couplet_data.budget GROUP BY year"}
  flow:
    source: {directory: in, settle: 0s}
    history: *long
    load: upsert
    key: [sku]
    retain: ${RETAIN}
    couples:
      - {name: stock, target: stock, handle: [sku]}
  crm:
    source: {command: [sh, crm.sh], cursor: seq}
    history: *long
    load: upsert
    key: [id]
    couples:
      - {name: customers, target: customer, handle: [id]}
  rates:
    source: {file: rates.csv}
    history: *long
    couples:
      - {name: rates, target: rate, handle: [code], missing: {set: {rate: 0}}}
  shops:
    source: {file: shops.csv}
    history: *long
    couples:
      - {name: shops, target: shop, handle: [id], max_delete: 1}
