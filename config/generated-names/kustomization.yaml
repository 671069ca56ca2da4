# A component for a kustomization that generates ConfigMaps of files. Each change to a file gives its
# ConfigMap a new name, and this writes that name into the resources that read it, which starts a run.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations: [references.yaml]
