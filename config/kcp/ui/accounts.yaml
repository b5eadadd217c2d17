# The identities of the UI module's binaries. The installer adds each one's token.
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: souk-system, name: content-configuration-controller-manager}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: souk-system, name: content-configuration-virtual-workspace}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:ui:content-reader
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [souk-platform]
    verbs: [get]
  - apiGroups: [apis.kcp.io]
    resources: [apiexportendpointslices]
    verbs: [get, list, watch]
  # Without get, which is the only verb of the claim on Secrets.
  - apiGroups: [apis.kcp.io]
    resources: [apiexports/content]
    resourceNames: [ui.platform-mesh.io]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:ui:content-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:ui:content-reader"}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: content-configuration-controller-manager}
  - {kind: ServiceAccount, namespace: souk-system, name: content-configuration-virtual-workspace}
---
# The controller reads credentials, writes status, and removes the refresh label.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:ui:content-writer
rules:
  - apiGroups: [apis.kcp.io]
    resources: [apiexports/content]
    resourceNames: [ui.platform-mesh.io]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:ui:content-writer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:ui:content-writer"}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: content-configuration-controller-manager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: souk-system, name: content-configuration-controller-manager}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leader-election}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: content-configuration-controller-manager}
