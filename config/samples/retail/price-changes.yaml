# Apply this after go-live. It changes five prices and leaves the stock alone.
apiVersion: longshore.dev/v1alpha1
kind: ImportBatch
metadata:
  name: price-changes
spec:
  database: {secretName: erp}
  source:
    volume: {configMapName: price-changes}
    path: price_changes.csv
  target: {table: retail.item_loc}
  operation: Upsert
  columns:
    - name: item_id
      lookup: {table: retail.item, match: {item_no: SKU}, select: id}
    - name: store_id
      lookup: {table: retail.store, match: {code: Store}, select: id}
  threads: 1
