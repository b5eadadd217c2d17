# Anyone signed in may bind the export.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:plugins:user
rules:
  - apiGroups: [apis.kcp.io]
    resources: [apiexports]
    resourceNames: [plugins.platform-mesh.io]
    verbs: [bind]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:plugins:user
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:plugins:user"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
# The most that anyone may do with its kinds, even as a workspace's admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:plugins:maximal-permissions
rules:
  - apiGroups: [plugins.platform-mesh.io]
    resources: [adminplugindefinitions, adminplugins, clusters, plugindefinitions, pluginpresets, plugins]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [plugins.platform-mesh.io]
    resources: [adminplugindefinitions/status, adminplugins/status, clusters/status, plugindefinitions/status, pluginpresets/status, plugins/status]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:plugins:maximal-permissions
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:plugins:maximal-permissions"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "apis.kcp.io:binding:system:authenticated"}
