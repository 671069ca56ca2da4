{{- $labels := merge (include "longshore.labels" . | fromYaml) (default dict .Values.monitoring.labels) (default dict .Values.commonLabels) }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: longshore
  namespace: {{ quote .Release.Namespace }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels:
      {{- include "longshore.labels" . | nindent 6 }}
  endpoints:
    - port: metrics
      # The label "namespace" is the resource's, not the manager's.
      honorLabels: true
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: longshore
  namespace: {{ quote .Release.Namespace }}
  labels: {{ toJson $labels }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: longshore-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge (deepCopy $labels) (dict "grafana_dashboard" "1") | toJson }}
data:
  longshore.json: |
    {{- .Files.Get "monitoring/dashboard.json" | nindent 4 }}
{{- end }}
