# The controller's identity. The installer adds its token.
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: souk-system, name: plugin-controller-manager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:plugins:controller
rules:
  # It writes status, finalizers, the copies of definitions, and presets' Plugins. The claim on Secrets lets it only read those.
  - {apiGroups: [apis.kcp.io], resources: [apiexports/content], resourceNames: [plugins.platform-mesh.io], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [plugins-webhook-tls], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [souk-platform], verbs: [get]}
  - {apiGroups: [apis.kcp.io], resources: [apiexportendpointslices], verbs: [get, list, watch]}
  # Plugins' pages, in this workspace.
  - {apiGroups: [ui.platform-mesh.io], resources: [contentconfigurations], verbs: [list, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:plugins:controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:plugins:controller"}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: plugin-controller-manager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: souk-system, name: plugin-controller-manager}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leader-election}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: plugin-controller-manager}
