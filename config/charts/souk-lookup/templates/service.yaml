{{- $part := dict "root" $ "name" "lookup-service" "values" .Values.lookupService }}
{{- include "souk.service" $part }}
{{- include "souk.account" $part }}
{{- include "souk.kubeconfig" (list $part "core-kubeconfig" (printf "%s-core" $part.name)) }}
{{- include "souk.cluster" (list $part "settings-kubeconfig") }}
{{- include "souk.settings" (list $part "lookup") }}
{{- include "souk.args" (list $part (printf "--listen-address=%s:8443" $part.host)) }}
{{- include "souk.tls" $part }}
{{- include "souk.workload" $part }}
