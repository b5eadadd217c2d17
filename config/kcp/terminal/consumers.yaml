# Anyone signed in may bind the export.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:terminal:user
rules:
  - apiGroups: [apis.kcp.io]
    resources: [apiexports]
    resourceNames: [terminal.platform-mesh.io]
    verbs: [bind]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:terminal:user
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:terminal:user"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
# The most that anyone may do with its kind, even as a workspace's admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:terminal:maximal-permissions
rules:
  - apiGroups: [terminal.platform-mesh.io]
    resources: [terminals]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [terminal.platform-mesh.io]
    resources: [terminals/status]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:terminal:maximal-permissions
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:terminal:maximal-permissions"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "apis.kcp.io:binding:system:authenticated"}
