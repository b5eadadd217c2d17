{{- $part := dict "root" $ "name" "marketplace-controller-manager" "values" .Values.controller }}
{{- include "souk.service" $part }}
{{- include "souk.account" $part }}
{{- include "souk.args" (list $part (printf "--store-entries=%v" .Values.controller.storeEntries)) }}
{{- include "souk.workload" $part }}
