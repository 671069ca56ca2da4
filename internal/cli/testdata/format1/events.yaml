apiVersion: longshore.dev/v1alpha1
kind: ImportBatch
metadata: {name: events}
spec:
  source: {path: events.csv}
  target: {table: event}
  threads: 1
  chunkSize: 2
  writeMode: Chunked
