apiVersion: longshore.dev/v1alpha1
kind: ImportBatch
metadata: {name: partitioned}
spec:
  database: $DATABASE
  writeMode: $MODE
  threads: $THREADS
  chunkSize: $CHUNK
  maxRejects: 20%
  source: {volume: {claimName: landing}, path: readings.csv}
  target: {table: app.reading}
  operation: Upsert
  missingRows: {action: Delete, maxRemoved: 50%}
