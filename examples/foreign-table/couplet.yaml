streams:
  erp:
    source: none
    couples:
      - name: suppliers
        from: erp_vendor
        target: supplier
        handle: [vendor_no]
        missing: {set: {active: false}}
