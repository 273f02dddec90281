database: ${DATABASE_URL}
streams:
  hr:
    source: {file: people.csv}
    schedule: "0 2 * * *"
    stale_after: 2d
    couples:
      - {name: departments, target: department, handle: [code], distinct: true, columns: {code: dept, name: dept_name}}
      - name: people
        target: person
        handle: [emp_no]
        columns:
          emp_no: emp_no
          name: name
          title: title
          email: email
          department_id: {lookup: department, by: {code: dept}}
  accounts:
    source: none
    after: [hr]
    couples:
      - name: logins
        from: {query: "SELECT lower(emp_no) AS login, name AS display_name FROM person"}
        target: account
        handle: [login]
  catalogue:
    source: {file: catalogue.csv}
    schedule: "30 5 * * *"
    max_rejects: 10
    couples:
      - {name: products, target: product, handle: [sku]}
  stock:
    source: {directory: inbox, archive: done, settle: 0s}
    load: upsert
    key: [sku]
    couples:
      - {name: levels, target: stock, handle: [sku]}
