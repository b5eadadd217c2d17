# Every workspace of every module gets these.
apiVersion: v1
kind: Namespace
metadata:
  name: souk-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: souk-system, name: leader-election}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch]}
---
# Which logical cluster the platform workspace is.
apiVersion: v1
kind: ConfigMap
metadata: {namespace: souk-system, name: souk-platform}
data:
  cluster: {{ quote .Cluster }}
