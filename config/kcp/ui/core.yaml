# These go into the core workspace. The virtual workspace reads tenants' bindings
# and reviews access through the tenant export, so tenants need not bind this module's.
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: souk-system, name: content-configuration-virtual-workspace}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:ui:tenant-reader
rules:
  - {apiGroups: [apis.kcp.io], resources: [apiexports/content], resourceNames: [marketplace.platform-mesh.io], verbs: [list, watch, create]}
  - {apiGroups: [apis.kcp.io], resources: [apiexportendpointslices], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [souk-roots], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:ui:tenant-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:ui:tenant-reader"}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: content-configuration-virtual-workspace}
