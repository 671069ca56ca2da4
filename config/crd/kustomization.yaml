apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - longshore.dev_conversionruns.yaml
  - longshore.dev_importbatches.yaml
  - longshore.dev_workersessions.yaml
