# The manager and its workers run this image.
image:
  repository: longshore
  # Empty: the chart's appVersion.
  tag: ""
  # Such as sha256:4f8b...; it takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets. Workers look for them in their own namespace.
  pullSecrets: []

# For everything that the chart makes, and for the workers' Jobs and pods.
commonLabels: {}

# The only namespace to watch, with Roles in place of ClusterRoles. Empty: all.
watchNamespace: ""

# The user and group id of the manager and the workers. 0 leaves them to the platform, as OpenShift needs.
user: 65532

crds:
  # Turn this off where another release or a cluster admin owns the CRDs. Uninstalling never removes them.
  install: true

rbac:
  # Adds longshore-viewer to the built-in view role, and longshore-editor to edit and admin.
  aggregate: true

manager:
  # One leads; the others stand by.
  replicas: 1
  resources:
    requests: {cpu: 50m, memory: 96Mi}
    limits: {memory: 512Mi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}
  # Variables as in a pod's spec, such as HTTPS_PROXY for the webhook.
  env: []
  # Keeps a drain from taking more than one replica at a time. It protects something only with two or more.
  podDisruptionBudget: false
  # 1 also logs workers whose progress is out of reach.
  verbosity: 0

workers:
  # Variables as in a pod's spec, such as HTTPS_PROXY or AZURE_STORAGE_ACCOUNT. A Secret is looked for in the worker's namespace.
  env: []
  # Each of these four holds where a resource's `pod` leaves that field out.
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  # Globs for what a resource's pod.serviceAccountName may be, besides "default".
  allowedServiceAccounts: []
  # Globs for the keys that its pod.annotations may have.
  allowedPodAnnotations:
    - cluster-autoscaler.kubernetes.io/safe-to-evict
    - karpenter.sh/do-not-disrupt
  # Globs for the labels of a resource that its Jobs and pods get too.
  copiedLabels: []
  # How long a finished Job is kept, for its logs.
  keepFinishedJobs: 24h
  # How often a worker is asked for its progress.
  progressInterval: 2s

# The most that one worker may have: maxThreads, maxCpu, maxMemory, maxScratch. Left out: no cap.
caps: {}

# The coefficients that size a worker. `longshore manager --help` gives the value of each that is left out.
#
#   memory request = baseMemory + threads × (threadMemory + min(chunkSize × chunkRowMemory, maxChunkMemory))
#                    + lookupCacheRows × cacheRowMemory
#   memory limit   = request × memoryLimitPercent / 100
#   CPU request    = baseCpu + threads × threadCpu
#   CPU limit      = threads × threadCpuLimit
#   scratch space  = scratchRequest, up to scratchLimit
sizing: {}

# Where failures, rejects and waiting approvals are posted. Set one of the two.
webhook:
  url: ""
  # A Secret in the release's namespace whose key `url` holds the address.
  secretName: ""

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap that Grafana's sidecar finds by the label grafana_dashboard.
  dashboard: false
  # For all three, such as the label by which your Prometheus selects them.
  labels: {}

networkPolicy:
  # Lets the manager reach only the API server's ports and workers, and be reached only for metrics.
  enabled: false
  apiServerPorts: [443, 6443]
  # With a webhook, the manager may also reach these ports, and DNS.
  webhookPorts: [443]
  # NetworkPolicy peers that may read metrics. Empty: all.
  metricsFrom: []
  # Namespaces, besides watchNamespace, in which only the manager may connect to a worker.
  workerNamespaces: []
