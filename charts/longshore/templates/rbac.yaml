apiVersion: v1
kind: ServiceAccount
metadata:
  name: longshore
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "longshore.allLabels" . | nindent 4 }}
---
{{ include "longshore.scoped" (list $ "Role" "longshore-manager") }}
rules:
  {{- (.Files.Get "generated/zz_generated.role.yaml" | fromYaml).rules | toYaml | nindent 2 }}
---
{{ include "longshore.scoped" (list $ "RoleBinding" "longshore-manager") }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ if not .Values.watchNamespace }}Cluster{{ end }}Role
  name: longshore-manager
subjects:
  - kind: ServiceAccount
    name: longshore
    namespace: {{ quote .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: longshore-leader-election
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "longshore.allLabels" . | nindent 4 }}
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
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "longshore.allLabels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: longshore-leader-election
subjects:
  - kind: ServiceAccount
    name: longshore
    namespace: {{ quote .Release.Namespace }}
{{- $aggregate := and .Values.rbac.aggregate (not .Values.watchNamespace) }}
---
{{ include "longshore.scoped" (list $ "Role" "longshore-viewer") }}
  {{- if $aggregate }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  {{- end }}
rules:
  - apiGroups: [longshore.dev]
    resources: [importbatches, conversionruns, importbatches/status, conversionruns/status]
    verbs: [get, list, watch]
---
{{ include "longshore.scoped" (list $ "Role" "longshore-editor") }}
  {{- if $aggregate }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
  {{- end }}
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
