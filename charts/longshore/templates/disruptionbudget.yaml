{{- if .Values.manager.podDisruptionBudget }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: longshore
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "longshore.allLabels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "longshore.labels" . | nindent 6 }}
{{- end }}
