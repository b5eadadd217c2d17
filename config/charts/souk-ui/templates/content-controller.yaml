{{- if and .Values.contentController.enabled (not .Values.gatewayOnly) }}
{{- $part := dict "root" $ "name" "content-configuration-controller-manager" "values" .Values.contentController }}
{{- include "souk.service" $part }}
{{- include "souk.account" $part }}
{{- include "souk.args" (list $part (printf "--max-contents=%d" (int .Values.contentBudget.count)) (printf "--max-contents-size=%s" .Values.contentBudget.size)) }}
{{- include "souk.cluster" (list $part "settings-kubeconfig") }}
{{- include "souk.settings" (list $part "ui") }}
{{- include "souk.workload" $part }}
{{- end }}
