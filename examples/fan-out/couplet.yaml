streams:
  hr:
    source: {file: monday.csv}
    couples:
      - name: departments
        target: department
        handle: [code]
        distinct: true
        columns: {code: dept, name: dept_name}
      - name: people
        target: person
        handle: [emp_no]
        columns:
          name: name
          department_id: {lookup: department, by: {code: dept}}
          manager_id: {lookup: person, by: {emp_no: manager}}
