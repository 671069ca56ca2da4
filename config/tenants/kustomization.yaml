# What a cluster's admin applies once, so that each namespace's admin can install an operator of their own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crd
  - installer.yaml
