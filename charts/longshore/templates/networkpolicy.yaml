{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: longshore-manager
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "longshore.allLabels" . | nindent 4 }}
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
    {{- if or .Values.webhook.url .Values.webhook.secretName }}
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
        {{- range $policy.webhookPorts }}
        - port: {{ . }}
        {{- end }}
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
  labels:
    {{- include "longshore.allLabels" $ | nindent 4 }}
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
