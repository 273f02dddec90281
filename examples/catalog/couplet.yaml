streams:
  catalog:
    source: none
    couples:
      - name: tables
        from: live_column
        target: known_table
        handle: [name]
        distinct: true
        columns: {name: table_name}
      - name: columns
        from: live_column
        target: known_column
        handle: [table_id, name]
        columns:
          table_id: {lookup: known_table, by: {name: table_name}}
          type: type
          description: description
