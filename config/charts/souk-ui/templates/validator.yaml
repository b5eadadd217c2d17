{{- if and .Values.validator.enabled (not .Values.gatewayOnly) }}
{{- $part := dict "root" $ "name" "content-configuration-validator" "binary" "content-configuration-controller-manager" "values" .Values.validator "probePort" 8088 }}
{{- include "souk.part" $part }}
{{- $_ := set $part.ports "http" 8088 }}
{{- include "souk.args" (list $part "server" (printf "--log-level=%s" .Values.logLevel) (printf "--bind-address=%s" ($part.values.bindAddress | default "0.0.0.0")) "--server-port=8088") }}
{{- include "souk.workload" $part }}
{{- end }}
