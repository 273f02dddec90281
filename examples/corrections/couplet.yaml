streams:
  supplier:
    source: {file: march.csv}
    couples:
      - name: products
        target: product
        handle: [sku]
