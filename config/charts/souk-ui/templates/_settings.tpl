{{- /* souk.settings takes a part and its module. It lets the part read the module's ConfigMap, and no other. */}}
{{- define "souk.settings" }}
{{- $part := first . }}{{ $name := printf "%s-settings" (last .) }}{{ $namespace := $part.root.Release.Namespace }}
{{- include "souk.args" (list $part (printf "--settings-configmap=%s/%s" $namespace $name)) }}
{{- include "souk.role" (list $part $namespace (list
  (dict "apiGroups" (list "") "resources" (list "configmaps") "resourceNames" (list $name) "verbs" (list "get" "list" "watch")))) }}
{{- end }}
