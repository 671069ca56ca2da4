---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: longshore-manager
rules:
- apiGroups:
  - ""
  resources:
  - events
  - limitranges
  - pods
  - resourcequotas
  verbs:
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - create
  - delete
  - get
  - list
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - longshore.dev
  resources:
  - conversionruns
  - importbatches
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - longshore.dev
  resources:
  - conversionruns/finalizers
  - conversionruns/status
  - importbatches/finalizers
  - importbatches/status
  - workersessions/finalizers
  - workersessions/status
  verbs:
  - update
- apiGroups:
  - longshore.dev
  resources:
  - workersessions
  verbs:
  - delete
  - get
  - list
  - watch
