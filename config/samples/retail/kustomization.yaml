apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - go-live.yaml
components:
  - ../../generated-names
configMapGenerator:
  - name: retail-files
    files:
      - departments.csv
      - stores.csv
      - items.csv
      - item_locations.csv
  # price-changes.yaml is applied on its own, and so needs a name that stays.
  - name: price-changes
    options: {disableNameSuffixHash: true}
    files:
      - price_changes.csv
