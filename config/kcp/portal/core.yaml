# These go into the core workspace. The portal's own account keeps the sessions, and reads where the shards are.
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: souk-system, name: portal}
---
apiVersion: v1
kind: Namespace
metadata:
  name: souk-portal
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: souk-portal, name: portal}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: souk-portal, name: portal}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: portal}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: portal}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:portal
rules:
  - {apiGroups: [apis.kcp.io], resources: [apiexportendpointslices], resourceNames: [marketplace.platform-mesh.io], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:portal
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:portal"}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: portal}
