{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: longshore-manager
  namespace: {{ quote .Release.Namespace }}
spec:
  podSelector:
    matchLabels:
      {{- include "longshore.labels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: metrics
      {{- with $policy.metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
  egress:
    - ports:
        {{- range $policy.apiServerPorts }}
        - port: {{ . }}
        {{- end }}
    - to:
        - namespaceSelector: {}
          podSelector:
            matchLabels:
              {{- include "longshore.workerLabels" . | nindent 14 }}
      ports:
        - port: progress
{{- range append (default list $policy.workerNamespaces) .Values.watchNamespace | compact | uniq }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: longshore-workers
  namespace: {{ quote . }}
spec:
  podSelector:
    matchLabels:
      {{- include "longshore.workerLabels" $ | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: progress
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ quote $.Release.Namespace }}
          podSelector:
            matchLabels:
              {{- include "longshore.labels" $ | nindent 14 }}
{{- end }}
{{- end }}
