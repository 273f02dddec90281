CREATE VIEW priced_item AS
SELECT sku, i.name, p.price
FROM couplet_data.items i LEFT JOIN couplet_data.prices p USING (sku);
