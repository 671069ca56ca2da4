apiVersion: longshore.dev/v1alpha1
kind: ImportBatch
metadata:
  name: new-store
  annotations: {argocd.argoproj.io/sync-wave: "2"}
spec:
  database: {secretName: erp}
  source:
    volume: {configMapName: new-store}
    path: stores.csv
  target: {table: retail.store}
  operation: Upsert
