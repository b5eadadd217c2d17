{{- if and .Values.portal.enabled (not .Values.gatewayOnly) }}
{{- $own := .Values.portal }}
{{- $part := dict "root" $ "name" "portal" "values" $own }}
{{- include "souk.service" $part }}
{{- include "souk.kubeconfig" (list $part "kubeconfig" $part.name) }}
{{- include "souk.cluster" (list $part "settings-kubeconfig") }}
{{- include "souk.settings" (list $part "portal") }}
{{- $_ := set $part.ports "http" 8080 }}
{{- include "souk.args" (list $part (printf "--listen-address=%s:8080" $part.host)) }}
{{- with $own.caSecret }}{{ include "souk.secret" (list $part "ca-file" . "ca.crt") }}{{ end }}
{{- with $own.clientSecrets }}
{{- $_ := set $part.mounts "oidc" (dict "secret" (dict "secretName" . "defaultMode" 288)) }}
{{- include "souk.args" (list $part (printf "--oidc-client-secrets-dir=%s/oidc" $part.dir)) }}
{{- end }}
{{- include "souk.workload" $part }}
{{- if $own.hostnames }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
{{- include "souk.meta" $part }}
spec:
  parentRefs: [{name: {{ $own.gatewayName | quote }}, namespace: {{ $own.gatewayNamespace | quote }}}]
  hostnames: {{ toJson $own.hostnames }}
  rules:
    - backendRefs: [{name: {{ $part.name }}, port: 8080}]
{{- end }}
{{- end }}
