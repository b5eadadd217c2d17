# These go into the platform workspace; the other files go into the core workspace.
apiVersion: v1
kind: Namespace
metadata:
  name: souk-config
---
apiVersion: tenancy.kcp.io/v1alpha1
kind: WorkspaceType
metadata:
  name: tenant
spec:
  extend:
    with:
      - {path: root, name: universal}
  defaultChildWorkspaceType: {path: {{ quote .Platform }}, name: tenant}
  defaultAPIBindings:
    - {path: {{ quote .Core }}, export: marketplace.platform-mesh.io}
---
apiVersion: tenancy.kcp.io/v1alpha1
kind: WorkspaceType
metadata:
  name: provider
spec:
  extend:
    with:
      - {path: root, name: universal}
  defaultChildWorkspaceType: {path: {{ quote .Platform }}, name: tenant}
  defaultAPIBindings:
    - {path: {{ quote .Core }}, export: marketplace.platform-mesh.io}
    - {path: {{ quote .Core }}, export: providers.marketplace.platform-mesh.io}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:tenant
rules:
  - apiGroups: [tenancy.kcp.io]
    resources: [workspacetypes]
    resourceNames: [tenant]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:tenant
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:tenant"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:provider
rules:
  - apiGroups: [tenancy.kcp.io]
    resources: [workspacetypes]
    resourceNames: [provider]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:provider
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:provider"}
subjects:
{{- range .ProviderGroups }}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ quote . }}}
{{- end }}
