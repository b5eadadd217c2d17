# An API that is not on the marketplace until ../offering.yaml is applied.
apiVersion: apis.kcp.io/v1alpha1
kind: APIResourceSchema
metadata:
  name: v1.queues.queues.example.com
spec:
  group: queues.example.com
  names: {plural: queues, singular: queue, kind: Queue, listKind: QueueList}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              retentionHours: {type: integer, minimum: 1}
---
apiVersion: apis.kcp.io/v1alpha1
kind: APIExport
metadata:
  name: queues.example.com
spec:
  latestResourceSchemas: [v1.queues.queues.example.com]
---
# An entry shows the export to tenants. This lets them bind it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bind-queues
rules:
  - apiGroups: [apis.kcp.io]
    resources: [apiexports]
    resourceNames: [queues.example.com]
    verbs: [bind]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: bind-queues
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: bind-queues}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
