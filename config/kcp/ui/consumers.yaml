# Anyone signed in may bind the export.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:ui:author
rules:
  - apiGroups: [apis.kcp.io]
    resources: [apiexports]
    resourceNames: [ui.platform-mesh.io]
    verbs: [bind]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:ui:author
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:ui:author"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
# The most that anyone may do with its kind, even as a workspace's admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:ui:maximal-permissions
rules:
  - apiGroups: [ui.platform-mesh.io]
    resources: [contentconfigurations]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [ui.platform-mesh.io]
    resources: [contentconfigurations/status]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:ui:maximal-permissions
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:ui:maximal-permissions"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "apis.kcp.io:binding:system:authenticated"}
