# Kubernetes lets nobody grant a right that they lack. These are the chart's rights that the built-in admin role lacks.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: longshore-installer
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [longshore.dev]
    resources: ["*"]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
