# Generated from charts/longshore by make generate. Do not edit.
---
apiVersion: v1
kind: Service
metadata:
  name: longshore-metrics
  namespace: "longshore-system"
  labels:
    app.kubernetes.io/component: manager
    app.kubernetes.io/name: longshore
spec:
  selector:
    app.kubernetes.io/name: longshore
    app.kubernetes.io/component: manager
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: longshore
  namespace: "longshore-system"
  labels:
    app.kubernetes.io/component: manager
    app.kubernetes.io/name: longshore
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: longshore
      app.kubernetes.io/component: manager
  template:
    metadata:
      labels:
        app.kubernetes.io/component: manager
        app.kubernetes.io/name: longshore
    spec:
      serviceAccountName: longshore
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: manager
          image: "longshore:dev"
          imagePullPolicy: IfNotPresent
          env:
            - name: WORKER_IMAGE
              value: "longshore:dev"
          args:
            - manager
            - --leader-elect
            - --worker-image=$(WORKER_IMAGE)
            - "--verbosity=0"
            - "--watch-namespace="
            - "--worker-image-pull-policy=IfNotPresent"
            - "--worker-image-pull-secrets="
            - "--worker-user=65532"
            - "--allowed-pod-annotations=cluster-autoscaler.kubernetes.io/safe-to-evict,karpenter.sh/do-not-disrupt"
            - "--allowed-service-accounts="
            - "--copied-labels="
            - "--keep-finished-jobs=24h"
            - "--progress-interval=2s"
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
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 96Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
