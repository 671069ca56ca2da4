{{- /* Names are fixed, like that of the manager's Lease, so Helm refuses a second release in one namespace. */}}

{{- define "longshore.labels" -}}
app.kubernetes.io/name: longshore
app.kubernetes.io/component: manager
{{- end }}

{{- /* What selects the manager, with commonLabels. */}}
{{- define "longshore.allLabels" -}}
{{ merge (include "longshore.labels" . | fromYaml) (default dict .Values.commonLabels) | toYaml }}
{{- end }}

{{- define "longshore.workerLabels" -}}
app.kubernetes.io/managed-by: longshore
app.kubernetes.io/component: worker
{{- end }}

{{- define "longshore.image" -}}
{{- with .Values.image.digest -}}
{{ $.Values.image.repository }}@{{ . }}
{{- else -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}
{{- end }}

{{- /* The start of an RBAC object: for the cluster, or for the watched namespace. Takes (list $ KIND NAME). */}}
{{- define "longshore.scoped" -}}
{{- $namespace := (index . 0).Values.watchNamespace -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not $namespace }}Cluster{{ end }}{{ index . 1 }}
metadata:
  name: {{ index . 2 }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "longshore.allLabels" (index . 0) | nindent 4 }}
{{- end }}
