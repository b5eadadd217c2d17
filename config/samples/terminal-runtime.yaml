# What terminal-controller-manager needs on the runtime cluster. Run it under this service account.
apiVersion: v1
kind: Namespace
metadata:
  name: terminal-sessions
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: platform-mesh-system, name: terminal-controller-manager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: platform-mesh-system, name: terminal-settings}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [terminal-settings], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: platform-mesh-system, name: terminal-settings}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: terminal-settings}
subjects:
  - {kind: ServiceAccount, namespace: platform-mesh-system, name: terminal-controller-manager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: terminal-sessions, name: terminal-controller-manager}
rules:
  - {apiGroups: [""], resources: [pods, services], verbs: [list, watch, create, update, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch, create, update, delete]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: [list, watch, create, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: terminal-sessions, name: terminal-controller-manager}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: terminal-controller-manager}
subjects:
  - {kind: ServiceAccount, namespace: platform-mesh-system, name: terminal-controller-manager}
