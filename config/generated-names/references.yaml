nameReference:
  - kind: ConfigMap
    version: v1
    fieldSpecs:
      - {group: longshore.dev, kind: ImportBatch, path: spec/source/volume/configMapName}
      - {group: longshore.dev, kind: ConversionRun, path: spec/defaults/source/volume/configMapName}
      - {group: longshore.dev, kind: ConversionRun, path: spec/steps/import/source/volume/configMapName}
