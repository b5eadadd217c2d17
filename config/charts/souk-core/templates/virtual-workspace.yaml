{{- $part := dict "root" $ "name" "marketplace-virtual-workspace" "values" .Values.virtualWorkspace }}
{{- include "souk.service" $part }}
{{- include "souk.account" $part }}
{{- include "souk.virtualWorkspace" $part }}
{{- include "souk.workload" $part }}
