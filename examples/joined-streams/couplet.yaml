streams:
  items:
    source: {file: items.csv}
  prices:
    source: {file: prices.csv}
    columns: {price: numeric}
  shop:
    source: none
    couples:
      - name: products
        from: priced_item
        target: product
        handle: [sku]
