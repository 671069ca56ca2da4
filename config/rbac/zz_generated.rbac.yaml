# Generated from charts/longshore by make generate. Do not edit.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: longshore
  namespace: "longshore-system"
  labels:
    app.kubernetes.io/component: manager
    app.kubernetes.io/name: longshore
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: longshore-manager
  labels:
    app.kubernetes.io/component: manager
    app.kubernetes.io/name: longshore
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: longshore-viewer
  labels:
    app.kubernetes.io/component: manager
    app.kubernetes.io/name: longshore
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [longshore.dev]
    resources: [importbatches, conversionruns, importbatches/status, conversionruns/status]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: longshore-editor
  labels:
    app.kubernetes.io/component: manager
    app.kubernetes.io/name: longshore
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [longshore.dev]
    resources: [importbatches, conversionruns]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [longshore.dev]
    resources: [importbatches/status, conversionruns/status]
    verbs: [get]
  - apiGroups: [longshore.dev]
    resources: [workersessions]
    verbs: [get, list, watch, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: longshore-manager
  labels:
    app.kubernetes.io/component: manager
    app.kubernetes.io/name: longshore
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: longshore-manager
subjects:
  - kind: ServiceAccount
    name: longshore
    namespace: "longshore-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: longshore-leader-election
  namespace: "longshore-system"
  labels:
    app.kubernetes.io/component: manager
    app.kubernetes.io/name: longshore
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [longshore-manager]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: longshore-leader-election
  namespace: "longshore-system"
  labels:
    app.kubernetes.io/component: manager
    app.kubernetes.io/name: longshore
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: longshore-leader-election
subjects:
  - kind: ServiceAccount
    name: longshore
    namespace: "longshore-system"
