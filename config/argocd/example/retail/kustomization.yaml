# The retail sample in three waves: the files, the go-live, then a later change.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../samples/retail
  - new-store.yaml
components:
  - ../../../generated-names
configMapGenerator:
  - name: new-store
    files: [stores.csv]
patches:
  - patch: |
      apiVersion: longshore.dev/v1alpha1
      kind: ConversionRun
      metadata:
        name: go-live
        annotations: {argocd.argoproj.io/sync-wave: "1"}
