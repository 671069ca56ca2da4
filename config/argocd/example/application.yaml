apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: retail-data
  namespace: argocd
spec:
  project: default
  source:
    # Your fork of this repository.
    repoURL: https://git.example.com/you/longshore.git
    path: config/argocd/example/retail
  destination:
    server: https://kubernetes.default.svc
    namespace: erp
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [ServerSideApply=true]
    # Without this, Argo CD gives a commit up after five tries, and never applies its later waves.
    # refresh makes each try take the newest commit.
    retry:
      limit: -1
      refresh: true
      backoff: {duration: 5s, factor: 2, maxDuration: 1m}
