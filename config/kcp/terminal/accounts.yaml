# The controller's identity. The installer adds its token.
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: souk-system, name: terminal-controller-manager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:terminal:controller
rules:
  # It writes status, and deletes Terminals whose time is up.
  - {apiGroups: [apis.kcp.io], resources: [apiexports/content], resourceNames: [terminal.platform-mesh.io], verbs: [list, watch, patch, delete]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [terminal-webhook-tls], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [souk-platform], verbs: [get]}
  - {apiGroups: [apis.kcp.io], resources: [apiexportendpointslices], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:terminal:controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:terminal:controller"}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: terminal-controller-manager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: souk-system, name: terminal-controller-manager}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leader-election}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: terminal-controller-manager}
