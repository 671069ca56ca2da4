apiVersion: v1
kind: Namespace
metadata:
  name: ${NAMESPACE}
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: Secret
metadata: {name: erp}
stringData: {uri: "${URI}"}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: ${NAMESPACE}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteMany]
  hostPath: {path: "${DIR}"}
  claimRef:
    namespace: ${NAMESPACE}
    name: landing
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: landing}
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 10Gi}
