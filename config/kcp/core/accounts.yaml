# The identities of the core's binaries. The installer adds each one's token.
apiVersion: v1
kind: Namespace
metadata:
  name: souk-system
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: souk-system, name: marketplace-controller-manager}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: souk-system, name: marketplace-virtual-workspace}
---
# This one is for the lookup service of another installation.
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: souk-system, name: catalog-reader}
---
# Which logical cluster the platform workspace is.
apiVersion: v1
kind: ConfigMap
metadata: {namespace: souk-system, name: souk-platform}
data:
  cluster: {{ quote .Cluster }}
---
# The controller records here how entries are served.
apiVersion: v1
kind: ConfigMap
metadata: {namespace: souk-system, name: souk-entries}
---
# What it takes to fill a catalog.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:catalog-reader
rules:
  - apiGroups: [apis.kcp.io]
    resources: [apiexports/content]
    resourceNames: [marketplace.platform-mesh.io, providers.marketplace.platform-mesh.io]
    verbs: [get, list, watch]
  - apiGroups: [apis.kcp.io]
    resources: [apiexportendpointslices]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [souk-entries, souk-platform, souk-roots]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:catalog-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:catalog-reader"}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: catalog-reader}
  - {kind: ServiceAccount, namespace: souk-system, name: marketplace-controller-manager}
  - {kind: ServiceAccount, namespace: souk-system, name: marketplace-virtual-workspace}
---
# Who is shown which provider.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:config-reader
rules:
  - apiGroups: [apis.kcp.io]
    resources: [apiexports/content]
    resourceNames: [lookup.platform-mesh.io]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:config-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:config-reader"}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: marketplace-controller-manager}
  - {kind: ServiceAccount, namespace: souk-system, name: marketplace-virtual-workspace}
---
# Creating through the tenant export is how access is reviewed.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:access-reviewer
rules:
  - apiGroups: [apis.kcp.io]
    resources: [apiexports/content]
    resourceNames: [marketplace.platform-mesh.io]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:access-reviewer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:access-reviewer"}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: marketplace-virtual-workspace}
---
# The controller writes tenants' entries, providers' copies of requests, the record of suspensions, and every status.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:marketplace-writer
rules:
  - apiGroups: [apis.kcp.io]
    resources: [apiexports/content]
    resourceNames: [marketplace.platform-mesh.io, providers.marketplace.platform-mesh.io]
    verbs: [create, update, patch, delete]
  - apiGroups: [apis.kcp.io]
    resources: [apiexports/content]
    resourceNames: [lookup.platform-mesh.io]
    verbs: [patch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [souk-entries, souk-platform]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:marketplace-writer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:marketplace-writer"}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: marketplace-controller-manager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: souk-system, name: leader-election}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: souk-system, name: leader-election}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leader-election}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: marketplace-controller-manager}
