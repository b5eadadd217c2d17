{{- define "souk.moduleRules" }}
{{- $verbs := "[get, list, watch, create, update, patch, delete]" }}
- {apiGroups: [""], resources: [namespaces], verbs: [get]}
- {apiGroups: [""], resources: [events], verbs: [list]}
- {apiGroups: [""], resources: [configmaps, secrets, serviceaccounts, services, pods], verbs: {{ $verbs }}}
- {apiGroups: [apps], resources: [deployments], verbs: {{ $verbs }}}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: {{ $verbs }}}
- {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: {{ $verbs }}}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: {{ $verbs }}}
- {apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: {{ $verbs }}}
- {apiGroups: [cert-manager.io], resources: [certificates], verbs: {{ $verbs }}}
{{- end }}

{{- $issues := and .Values.tls.selfIssued (not .Values.tls.issuerRef) }}
{{- if and $issues (not .Values.moduleController.enabled) }}
{{- fail "tls.selfIssued: the module controller issues the certificates, so set moduleController.enabled, or set tls.selfIssued to false" }}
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
{{- $certified := list .Release.Namespace }}
{{- if or $own.clusterAdmin (has "platform-mesh-system" $own.namespaces) }}{{ $certified = append $certified "platform-mesh-system" | uniq }}{{ end }}
{{- if $issues }}{{ include "souk.args" (list $part (printf "--certificate-namespaces=%s" (join "," $certified))) }}{{ end }}

{{- $common := pick .Values "image" "imagePullSecrets" "unsplitKubeconfigSecret" "kubernetesURL" "logLevel" "tls" "frontProxy" "workloads" | deepCopy }}
{{- $_ := set $common.image "tag" (include "souk.tag" $) }}
{{- /* The rights that this takes belong to this release, so that they go with it, and with clusterAdmin. */}}
{{- $_ := set $common "pluginController" (dict "runsAdminPlugins" $own.clusterAdmin "createClusterRole" false) }}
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
{{- if dig "pluginController" "runsAdminPlugins" true $own.chartValues }}
{{- include "souk.pluginRights" (list (printf "souk:%s:admin-plugins" .Release.Namespace) "platform-mesh-system") }}
{{- end }}
{{- else }}
{{- $namespaces := $own.namespaces }}
{{- if $issues }}{{ $namespaces = append $namespaces .Release.Namespace | uniq }}{{ end }}
{{- $terminals := dig "terminal" "namespace" "terminal-sessions" $own.chartValues }}
{{- if or (hasKey $own.chartValues "terminal") (lookup "v1" "Namespace" "" $terminals) }}{{ $namespaces = append $namespaces $terminals | uniq }}{{ end }}
{{- include "souk.args" (list $part (printf "--runtime-namespaces=%s" (join "," $namespaces))) }}
{{- range $namespaces }}
{{- include "souk.namespace" (list $ .) }}
{{- include "souk.role" (list $part . (concat (include "souk.moduleRules" $ | fromYamlArray) $own.extraRules)) }}
{{- end }}
{{- end }}
{{- include "souk.workload" $part }}
{{- end }}
