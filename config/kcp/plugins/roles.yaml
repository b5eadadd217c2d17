# For a tenant's workspace. Neither role has any right on Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:plugins:editor
  annotations:
    kubernetes.io/description: Manages plugins on the workspace's own clusters.
rules:
  - {nonResourceURLs: [/], verbs: [access]}
  - apiGroups: [plugins.platform-mesh.io]
    resources: [plugindefinitions, pluginpresets, plugins]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [plugins.platform-mesh.io]
    resources: [adminplugindefinitions, adminplugins, clusters]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:plugins:admin
  annotations:
    kubernetes.io/description: Also manages the plugins that run on the platform, and registers clusters.
rules:
  - {nonResourceURLs: [/], verbs: [access]}
  - apiGroups: [plugins.platform-mesh.io]
    resources: [adminplugins, clusters, plugindefinitions, pluginpresets, plugins]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [plugins.platform-mesh.io]
    resources: [adminplugindefinitions]
    verbs: [get, list, watch]
