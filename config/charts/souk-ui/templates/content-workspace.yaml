{{- if and .Values.contentWorkspace.enabled (not .Values.gatewayOnly) }}
{{- $part := dict "root" $ "name" "content-configuration-virtual-workspace" "values" .Values.contentWorkspace }}
{{- include "souk.service" $part }}
{{- include "souk.account" $part }}
{{- include "souk.args" (list $part (printf "--max-contents=%d" (int .Values.contentBudget.count)) (printf "--max-contents-size=%s" .Values.contentBudget.size)) }}
{{- include "souk.kubeconfig" (list $part "core-kubeconfig" (printf "%s-core" $part.name)) }}
{{- include "souk.virtualWorkspace" $part }}
{{- include "souk.workload" $part }}
{{- end }}
