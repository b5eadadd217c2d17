# These go into the core workspace, for a binary that reads tenants' paths and bindings through the tenant export.
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: souk-system, name: {{ .Account }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:{{ .Account }}
rules:
  - apiGroups: [apis.kcp.io]
    resources: [apiexports/content]
    resourceNames: [marketplace.platform-mesh.io]
    verbs: [list, watch{{ if .ReviewsAccess }}, create{{ end }}]
  - {apiGroups: [apis.kcp.io], resources: [apiexportendpointslices], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [souk-roots], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:{{ .Account }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:{{ .Account }}"}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: {{ .Account }}}
