image: {pullSecrets: [registry]}
commonLabels: {owner: platform}
webhook: {secretName: chat}
watchNamespace: erp
user: 1000680000
manager:
  nodeSelector: {pool: system}
  tolerations: [{operator: Exists}]
  priorityClassName: operators
  podLabels: {team: data}
  podAnnotations: {note: "true"}
  env: [{name: NO_PROXY, value: 10.0.0.0/8}]
  podDisruptionBudget: true
workers:
  env: [{name: HTTPS_PROXY, value: "http://loader:pa$$word@proxy:3128"}]
  nodeSelector: {pool: batch}
  tolerations: [{key: spot, operator: Exists}]
  allowedServiceAccounts: [loader, s3-*]
monitoring: {serviceMonitor: true, alerts: true, dashboard: true, labels: {release: prometheus}}
networkPolicy:
  enabled: true
  metricsFrom: [{namespaceSelector: {matchLabels: {team: monitoring}}}]
