image: {repository: longshore, tag: dev, pullPolicy: Never}
workers:
  progressInterval: 500ms
  # The one way for a manifest to break restricted Pod Security.
  allowedPodAnnotations: [container.apparmor.security.beta.kubernetes.io/*]
# The node has room for many tests' workers at once, however few its cores.
sizing: {baseCpu: 10m, threadCpu: 10m}
