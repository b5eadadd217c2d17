{{- $part := dict "root" $ "name" "plugin-controller-manager" "values" .Values.pluginController }}
{{- include "souk.service" $part }}
{{- include "souk.kubeconfig" (list $part "kubeconfig" $part.name) }}
{{- include "souk.kubeconfig" (list $part "core-kubeconfig" (printf "%s-core" $part.name)) }}
{{- include "souk.settings" (list $part "plugins") }}
{{- $_ := set $part.ports "webhooks" 9443 }}
{{- include "souk.args" (list $part (printf "--webhook-bind-address=%s:9443" $part.host)) }}

{{- if $part.values.runsAdminPlugins }}
{{- include "souk.cluster" (list $part "settings-kubeconfig" "runtime-kubeconfig") }}
{{- $name := printf "souk:%s:%s" .Release.Namespace $part.name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [get, create]}
  # Each organization's installer, as which its charts are applied.
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [get, create, update]}
  - {apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [souk-installer], verbs: [create]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [get, create, update]}
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [admin, "system:aggregate-to-admin", "system:aggregate-to-edit", "system:aggregate-to-view"]
    verbs: [bind]
  # What confines each organization's namespace.
  - {apiGroups: [""], resources: [resourcequotas, limitranges], verbs: [create]}
  - {apiGroups: [""], resources: [resourcequotas, limitranges], resourceNames: [souk], verbs: [get, update, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], resourceNames: [souk], verbs: [get, update, delete]}
  # Helm's records, to find the releases whose AdminPlugin is gone.
  - {apiGroups: [""], resources: [secrets], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name | quote }}}
subjects: [{kind: ServiceAccount, namespace: {{ .Release.Namespace | quote }}, name: {{ $part.name }}}]
{{- else }}
{{- include "souk.cluster" (list $part "settings-kubeconfig") }}
{{- end }}
{{- include "souk.workload" $part }}
