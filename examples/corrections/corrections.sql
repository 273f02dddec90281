COPY (
    SELECT handle[1] AS sku, o.column AS field, upstream AS yours, local AS ours
    FROM couplet.overrides('supplier', 'products') o
    WHERE kind = 'override'
    ORDER BY sku, field
) TO STDOUT (FORMAT csv, HEADER);
