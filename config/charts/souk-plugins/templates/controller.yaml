{{- $part := dict "root" $ "name" "plugin-controller-manager" "values" .Values.pluginController }}
{{- include "souk.service" $part }}
{{- include "souk.kubeconfig" (list $part "kubeconfig" $part.name) }}
{{- include "souk.kubeconfig" (list $part "core-kubeconfig" (printf "%s-core" $part.name)) }}
{{- include "souk.settings" (list $part "plugins") }}
{{- $_ := set $part.ports "webhooks" 9443 }}
{{- include "souk.args" (list $part (printf "--webhook-bind-address=%s:9443" $part.host)) }}

{{- if $part.values.runsAdminPlugins }}
{{- include "souk.cluster" (list $part "settings-kubeconfig" "runtime-kubeconfig") }}
{{- if $part.values.createClusterRole }}
{{- include "souk.pluginRights" (list (printf "souk:%s:%s" .Release.Namespace $part.name) .Release.Namespace) }}
{{- end }}
{{- else }}
{{- include "souk.cluster" (list $part "settings-kubeconfig") }}
{{- end }}
{{- include "souk.workload" $part }}
