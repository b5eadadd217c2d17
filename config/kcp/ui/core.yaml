# These go into the core workspace. The virtual workspace reads tenants' paths and bindings through the tenant export, and reviews access.
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: souk-system, name: content-configuration-virtual-workspace}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:content-configuration-virtual-workspace
rules:
  - apiGroups: [apis.kcp.io]
    resources: [apiexports/content]
    resourceNames: [marketplace.platform-mesh.io]
    verbs: [list, watch, create]
  - {apiGroups: [apis.kcp.io], resources: [apiexportendpointslices], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [souk-roots], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:content-configuration-virtual-workspace
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:content-configuration-virtual-workspace"}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: content-configuration-virtual-workspace}
