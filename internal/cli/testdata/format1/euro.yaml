apiVersion: longshore.dev/v1alpha1
kind: ConversionRun
metadata: {name: euro}
spec:
  revision: cutover
  steps:
    - {name: reset, truncate: {tables: [item]}}
    - {name: items, import: {source: {path: items.csv}, target: {table: item}}}
    - {name: total, check: {sql: SELECT sum(price) FROM item, equals: "828.80"}}
    - {name: note, sql: {run: "INSERT INTO log VALUES ('loaded')"}}
    - {name: kuna, convert: {from: HRK, to: EUR, tables: [{table: item, amounts: [{column: price}]}]}}
