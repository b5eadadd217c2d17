# These go into the platform workspace, so that a module can read its ConfigMap where there is no runtime cluster.
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote .ConfigMap.Namespace }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: souk-system, name: {{ quote .Account }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: {{ quote .ConfigMap.Namespace }}, name: {{ quote .Account }}}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ quote .ConfigMap.Name }}], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: {{ quote .ConfigMap.Namespace }}, name: {{ quote .Account }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote .Account }}}
subjects:
  - {kind: ServiceAccount, namespace: souk-system, name: {{ quote .Account }}}
