{{- define "souk.moduleRules" }}
{{- $verbs := "[get, list, watch, create, update, patch, delete]" }}
- {apiGroups: [""], resources: [namespaces], verbs: [get]}
- {apiGroups: [""], resources: [configmaps, secrets, serviceaccounts, services, pods], verbs: {{ $verbs }}}
- {apiGroups: [apps], resources: [deployments], verbs: {{ $verbs }}}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: {{ $verbs }}}
- {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: {{ $verbs }}}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: {{ $verbs }}}
- {apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: {{ $verbs }}}
- {apiGroups: [cert-manager.io], resources: [certificates], verbs: {{ $verbs }}}
{{- end }}

{{- if .Values.moduleController.enabled }}
{{- $own := .Values.moduleController }}
{{- $part := dict "root" $ "name" "module-controller-manager" "values" $own }}
{{- include "souk.service" $part }}
{{- include "souk.secret" (list $part "kubeconfig" $own.adminKubeconfigSecret "kubeconfig") }}
{{- include "souk.cluster" (list $part "runtime-kubeconfig") }}
{{- $_ := set $part.ports "webhooks" 9443 }}
{{- include "souk.args" (list $part
  (printf "--platform-workspace=%s" $own.platformWorkspace)
  (printf "--webhook-bind-address=%s:9443" $part.host)
  (printf "--webhook-url=%s" ($own.webhookURL | default (printf "https://%s.%s.svc:9443" $part.name .Release.Namespace)))
  (printf "--builtin-chart-values=%s/chart/values.yaml" $part.dir)) }}
{{- with $own.kcpURL }}{{ include "souk.args" (list $part (printf "--kcp-url=%s" .)) }}{{ end }}

{{- $common := pick .Values "image" "imagePullSecrets" "unsplitKubeconfigSecret" "kubernetesURL" "logLevel" "tls" "frontProxy" "workloads" | deepCopy }}
{{- $_ := set $common.image "tag" (include "souk.tag" $) }}
{{- /* Only the cluster's admin can hand on the rights that this takes. */}}
{{- $_ := set $common "pluginController" (dict "runsAdminPlugins" $own.clusterAdmin) }}
{{- $values := mergeOverwrite $common $own.chartValues | toYaml }}
{{- $_ := set $part.mounts "chart" (dict "configMap" (dict "name" "module-chart-values")) }}
{{- $_ := set $part.values.podAnnotations "checksum/chart-values" (sha256sum $values) }}
---
apiVersion: v1
kind: ConfigMap
{{- include "souk.meta" (dict "root" $ "name" "module-chart-values") }}
data:
  values.yaml: |
    {{- $values | nindent 4 }}

{{- if $own.clusterAdmin }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:{{ .Release.Namespace }}:{{ $part.name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, namespace: {{ .Release.Namespace | quote }}, name: {{ $part.name }}}]
{{- else }}
{{- include "souk.args" (list $part (printf "--runtime-namespaces=%s" (join "," $own.namespaces))) }}
{{- range $own.namespaces }}
{{- include "souk.namespace" (list $ .) }}
{{- include "souk.role" (list $part . (concat (include "souk.moduleRules" $ | fromYamlArray) $own.extraRules)) }}
{{- end }}
{{- end }}
{{- include "souk.workload" $part }}
{{- end }}
