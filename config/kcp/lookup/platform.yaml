# These go into the platform workspace.
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: souk-system, name: lookup-service}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: souk-system, name: lookup-service}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leader-election}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: lookup-service}
---
# Clients' passwords, and other installations' kubeconfigs.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: souk-config, name: lookup-service}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: souk-config, name: lookup-service}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: lookup-service}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: lookup-service}
---
# The service's own: the key that signs tokens, and the tokens that were revoked.
apiVersion: v1
kind: Namespace
metadata:
  name: souk-lookup
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: souk-lookup, name: lookup-service}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [list, watch, create]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: souk-lookup, name: lookup-service}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: lookup-service}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: lookup-service}
