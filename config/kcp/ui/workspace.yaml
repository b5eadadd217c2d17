# What every module in the UI workspace needs.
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
apiVersion: marketplace.platform-mesh.io/v1alpha1
kind: ProviderMetadata
metadata:
  name: souk
spec:
  displayName: Souk
  description: Modules of this platform.
