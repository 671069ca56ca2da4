{{- $manager := .Values.manager -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: longshore
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "longshore.allLabels" . | nindent 4 }}
spec:
  replicas: {{ $manager.replicas }}
  selector:
    matchLabels:
      {{- include "longshore.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "longshore.labels" . | fromYaml) (default dict $manager.podLabels) (default dict .Values.commonLabels) | toYaml | nindent 8 }}
      {{- with $manager.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: longshore
      enableServiceLinks: false
      {{- range $field := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with index $manager $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        {{- with int64 .Values.user }}
        runAsUser: {{ . }}
        runAsGroup: {{ . }}
        {{- end }}
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: manager
          image: {{ include "longshore.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env:
            - name: WORKER_IMAGE
              value: {{ include "longshore.image" . | quote }}
            {{- if and .Values.webhook.url .Values.webhook.secretName }}
            {{- fail "set only one of webhook.url and webhook.secretName" }}
            {{- end }}
            {{- with .Values.webhook.url }}
            - {name: LONGSHORE_WEBHOOK_URL, value: {{ replace "$" "$$" . | quote }}}
            {{- end }}
            {{- with .Values.webhook.secretName }}
            - {name: LONGSHORE_WEBHOOK_URL, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: url}}}
            {{- end }}
            {{- range $manager.env }}
            - {{ toJson . }}
            {{- end }}
          args:
            - manager
            - --leader-elect
            - --worker-image=$(WORKER_IMAGE)
            {{- $flags := dict
              "workerImagePullPolicy" .Values.image.pullPolicy
              "workerImagePullSecrets" .Values.image.pullSecrets
              "workerUser" .Values.user
              "watchNamespace" .Values.watchNamespace
              "verbosity" $manager.verbosity }}
            {{- $workers := deepCopy .Values.workers }}
            {{- $pod := dict }}
            {{- with .Values.commonLabels }}{{ $_ := set $pod "labels" . }}{{ end }}
            {{- range $field := list "env" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
            {{- with index $workers $field }}{{ $_ := set $pod $field . }}{{ end }}
            {{- $_ := unset $workers $field }}
            {{- end }}
            {{- /* Doubled, a $ reaches the workers' pods as it was written. */}}
            {{- with $pod }}{{ $_ := set $flags "workerPod" (toJson . | replace "$" "$$") }}{{ end }}
            {{- range $group := list $flags $workers .Values.caps .Values.sizing }}
            {{- range $name, $value := $group }}
            {{- /* toJson keeps a large number out of exponent form. */}}
            {{- $text := kindIs "float64" $value | ternary (toJson $value) (join "," $value) }}
            - {{ printf "--%s=%s" (kebabcase $name) $text | quote }}
            {{- end }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            {{- toYaml $manager.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
apiVersion: v1
kind: Service
metadata:
  name: longshore-metrics
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "longshore.allLabels" . | nindent 4 }}
spec:
  selector:
    {{- include "longshore.labels" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
