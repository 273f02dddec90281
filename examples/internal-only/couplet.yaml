streams:
  loyalty:
    source: none
    couples:
      - name: customers
        from: {query: "SELECT email, sum(amount) AS spent FROM sale GROUP BY email"}
        target: customer
        handle: [email]
        columns:
          spent: {local_edits: overwrite}
          tier: {sql: CASE WHEN spent >= 1000 THEN 'gold' ELSE 'basic' END}
