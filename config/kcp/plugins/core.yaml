# These go into the core workspace. The controller reads tenants' paths through the tenant export.
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: souk-system, name: plugin-controller-manager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:plugin-controller-manager
rules:
  - apiGroups: [apis.kcp.io]
    resources: [apiexports/content]
    resourceNames: [marketplace.platform-mesh.io]
    verbs: [list, watch]
  - {apiGroups: [apis.kcp.io], resources: [apiexportendpointslices], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [souk-roots], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:plugin-controller-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:plugin-controller-manager"}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: plugin-controller-manager}
