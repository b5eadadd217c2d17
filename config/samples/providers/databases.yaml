# A provider that publishes with an Offering.
apiVersion: apis.kcp.io/v1alpha1
kind: APIResourceSchema
metadata:
  name: v1.databases.databases.example.com
spec:
  group: databases.example.com
  names: {plural: databases, singular: database, kind: Database, listKind: DatabaseList}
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
              version: {type: string}
              sizeGiB: {type: integer, minimum: 1}
---
apiVersion: apis.kcp.io/v1alpha1
kind: APIExport
metadata:
  name: databases.example.com
spec:
  latestResourceSchemas: [v1.databases.databases.example.com]
  permissionClaims:
    - {resource: secrets, all: true}
---
# An entry shows the export to tenants. This lets them bind it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bind-databases
rules:
  - apiGroups: [apis.kcp.io]
    resources: [apiexports]
    resourceNames: [databases.example.com]
    verbs: [bind]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: bind-databases
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: bind-databases}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
apiVersion: marketplace.platform-mesh.io/v1alpha1
kind: ProviderMetadata
metadata:
  name: data-team
spec:
  displayName: Data Team
  description: Storage for the platform's applications.
  category: Data
  serviceLevel: high24x5
  contacts:
    - {displayName: Data Team on call, email: data@example.com, role: [Support]}
  documentation:
    - {displayName: Handbook, url: "https://example.com/databases"}
  icon:
    light: {data: "data:image/svg+xml;base64,PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciIHZpZXdCb3g9IjAgMCAzMiAzMiIgZmlsbD0ibm9uZSIgc3Ryb2tlPSIjMGE2ZWQxIiBzdHJva2Utd2lkdGg9IjIiPjxlbGxpcHNlIGN4PSIxNiIgY3k9IjgiIHJ4PSIxMCIgcnk9IjQiLz48cGF0aCBkPSJNNiA4djE2YTEwIDQgMCAwIDAgMjAgMFY4TTYgMTZhMTAgNCAwIDAgMCAyMCAwIi8+PC9zdmc+"}
    dark: {data: "data:image/svg+xml;base64,PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciIHZpZXdCb3g9IjAgMCAzMiAzMiIgZmlsbD0ibm9uZSIgc3Ryb2tlPSIjOTFjOGY2IiBzdHJva2Utd2lkdGg9IjIiPjxlbGxpcHNlIGN4PSIxNiIgY3k9IjgiIHJ4PSIxMCIgcnk9IjQiLz48cGF0aCBkPSJNNiA4djE2YTEwIDQgMCAwIDAgMjAgMFY4TTYgMTZhMTAgNCAwIDAgMCAyMCAwIi8+PC9zdmc+"}
---
apiVersion: marketplace.platform-mesh.io/v1alpha1
kind: Offering
metadata:
  name: databases
spec:
  apiExportName: databases.example.com
  providerMetadataName: data-team
  displayName: PostgreSQL databases
  description: Managed PostgreSQL. Credentials arrive in a Secret beside each Database.
  tags: [database, sql]
