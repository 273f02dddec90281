streams:
  staff:
    source: {file: "-"}
    couples:
      - name: departments
        target: department
        handle: [code]
        distinct: true
        columns: {code: dept}
      - name: people
        target: person
        handle: [emp_no]
        columns:
          emp_no: emp_no
          department_id: {lookup: department, by: {code: dept}}
          first_name: first_name
          last_name: last_name
          email: email
          address: address
      - name: contracts
        target: contract
        handle: [emp_no]
