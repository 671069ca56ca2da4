{{- /* Helm never upgrades a crds/ directory, so these are templates, kept at uninstall with the users' resources. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "generated/crd/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- $_ := set $crd.metadata.annotations "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
{{- with $.Values.commonLabels }}{{ $_ := set $crd.metadata "labels" . }}{{ end }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
