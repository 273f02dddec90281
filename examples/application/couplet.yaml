streams:
  supplier:
    source: {file: products.csv}
    couples:
      - name: products
        target: products
        handle: [sku]
        disposable: [slug]
