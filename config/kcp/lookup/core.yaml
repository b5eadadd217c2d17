# These go into the core workspace. The service reads the local catalog and the configs, and writes their status.
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: souk-system, name: lookup-service}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:lookup-service:catalog-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:catalog-reader"}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: lookup-service}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:lookup-service
rules:
  - apiGroups: [apis.kcp.io]
    resources: [apiexports/content]
    resourceNames: [lookup.platform-mesh.io]
    verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:lookup-service
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:lookup-service"}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: lookup-service}
