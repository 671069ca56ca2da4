# A component for the kustomization that installs Argo CD. It adds the health checks and the actions to argocd-cm.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: argocd-cm
    behavior: merge
    files:
      - resource.customizations.health.longshore.dev_ImportBatch=health.lua
      - resource.customizations.health.longshore.dev_ConversionRun=health.lua
      - resource.customizations.actions.longshore.dev_ImportBatch=actions.yaml
      - resource.customizations.actions.longshore.dev_ConversionRun=actions.yaml
