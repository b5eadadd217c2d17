{{- define "souk.terminalRules" }}
{{- $verbs := "[list, watch, create, update, delete]" }}
- {apiGroups: [""], resources: [pods, services], verbs: {{ $verbs }}}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: {{ $verbs }}}
- {apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: {{ $verbs }}}
{{- end }}

{{- if and .Values.terminal.enabled (not .Values.gatewayOnly) }}
{{- $own := .Values.terminal }}
{{- if eq $own.namespace .Release.Namespace }}
{{- fail "terminal.namespace: choose another than the release's, whose Secrets must be out of the shells' reach" }}
{{- end }}
{{- $part := dict "root" $ "name" "terminal-controller-manager" "values" $own }}
{{- include "souk.service" $part }}
{{- include "souk.kubeconfig" (list $part "kubeconfig" $part.name) }}
{{- include "souk.kubeconfig" (list $part "core-kubeconfig" (printf "%s-core" $part.name)) }}
{{- include "souk.cluster" (list $part "runtime-kubeconfig" "settings-kubeconfig") }}
{{- include "souk.settings" (list $part "terminal") }}
{{- $_ := set $part.ports "webhooks" 9443 }}
{{- include "souk.args" (list $part
  (printf "--webhook-bind-address=%s:9443" $part.host)
  (printf "--terminal-image=%s" ($own.shellImage | default (printf "%s-terminal:%s" .Values.image.repository (include "souk.tag" $))))
  (printf "--terminal-namespace=%s" $own.namespace)
  (printf "--gateway-name=%s" $own.gatewayName)
  (printf "--gateway-namespace=%s" $own.gatewayNamespace)) }}
{{- range .Values.imagePullSecrets }}{{ include "souk.args" (list $part (printf "--terminal-image-pull-secrets=%s" .name)) }}{{ end }}
{{- range $own.hostnames }}{{ include "souk.args" (list $part (printf "--gateway-hostnames=%s" .)) }}{{ end }}
{{- range $own.kcpEgress }}{{ include "souk.args" (list $part (printf "--kcp-egress=%s" .)) }}{{ end }}
{{- include "souk.namespace" (list $ $own.namespace) }}
{{- include "souk.role" (list $part $own.namespace (include "souk.terminalRules" $ | fromYamlArray)) }}
{{- include "souk.workload" $part }}
---
# It leads nowhere. Its status tells whether the Gateway would take a terminal's route, before a user finds out.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
{{- include "souk.meta" (dict "root" $ "name" "gateway-check" "namespace" $own.namespace) }}
spec:
  parentRefs: [{name: {{ $own.gatewayName | quote }}, namespace: {{ $own.gatewayNamespace | quote }}}]
  {{- with $own.hostnames }}
  hostnames: {{ toJson . }}
  {{- end }}
  rules:
    - matches: [{path: {type: Exact, value: /terminals/gateway-check}}]
      filters: [{type: RequestRedirect, requestRedirect: {path: {type: ReplaceFullPath, replaceFullPath: /}}}]
{{- end }}
