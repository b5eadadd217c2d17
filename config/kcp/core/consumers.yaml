# The most that anyone may do with the core's kinds, even as a workspace's admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:maximal-permissions
rules:
  - apiGroups: [marketplace.platform-mesh.io]
    resources: [consumerrequests, marketplaceentries]
    verbs: [get, list, watch]
  - apiGroups: [marketplace.platform-mesh.io]
    resources: [accessrequests, offerings, providermetadatas]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [marketplace.platform-mesh.io]
    resources: [accessrequests/status, offerings/status, providermetadatas/status]
    verbs: [get]
  # This status is the provider's answer.
  - apiGroups: [marketplace.platform-mesh.io]
    resources: [consumerrequests/status]
    verbs: [get, update, patch]
  - apiGroups: [modules.platform-mesh.io]
    resources: [moduledefinitions, modulesettings]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [modules.platform-mesh.io]
    resources: [moduledefinitions/status, modulesettings/status]
    verbs: [get]
  - apiGroups: [lookup.platform-mesh.io]
    resources: [clientconfigs, clusterconfigs, loginconfigs, suspensions, tenantconfigs]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [lookup.platform-mesh.io]
    resources: [clientconfigs/status, clusterconfigs/status, suspensions/status, tenantconfigs/status]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:maximal-permissions
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:maximal-permissions"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "apis.kcp.io:binding:system:authenticated"}
---
# Anyone signed in may be a tenant.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:tenant
rules:
  - apiGroups: [apis.kcp.io]
    resources: [apiexports]
    resourceNames: [marketplace.platform-mesh.io]
    verbs: [bind]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:tenant
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:tenant"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
# Publishing is a privilege.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: souk:provider
rules:
  - apiGroups: [apis.kcp.io]
    resources: [apiexports]
    resourceNames: [providers.marketplace.platform-mesh.io]
    verbs: [bind]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: souk:provider
  annotations:
    marketplace.platform-mesh.io/provider-groups: {{ quote .ProviderGroupsJSON }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "souk:provider"}
subjects:
{{- range .ProviderGroups }}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ quote . }}}
{{- end }}
