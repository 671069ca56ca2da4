apiVersion: longshore.dev/v1alpha1
kind: ImportBatch
metadata: {name: orders}
spec:
  source: {path: orders.csv}
  target: {table: orders}
  columns:
    - {name: customer_id, lookup: {table: customer, match: {name: customer}, select: id, onAmbiguous: Hold}}
  rules:
    - {name: large, check: new.total < 100, action: Hold}
