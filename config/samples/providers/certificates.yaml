# A provider that publishes with a label on its export, and no Offering.
apiVersion: apis.kcp.io/v1alpha1
kind: APIResourceSchema
metadata:
  name: v1.certificates.certificates.example.com
spec:
  group: certificates.example.com
  names: {plural: certificates, singular: certificate, kind: Certificate, listKind: CertificateList}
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
              dnsNames: {type: array, items: {type: string}}
---
apiVersion: apis.kcp.io/v1alpha1
kind: APIExport
metadata:
  name: certificates.example.com
  labels:
    ui.platform-mesh.io/content-for: certificates
spec:
  latestResourceSchemas: [v1.certificates.certificates.example.com]
---
# An entry shows the export to tenants. This lets them bind it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bind-certificates
rules:
  - apiGroups: [apis.kcp.io]
    resources: [apiexports]
    resourceNames: [certificates.example.com]
    verbs: [bind]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: bind-certificates
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: bind-certificates}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
apiVersion: marketplace.platform-mesh.io/v1alpha1
kind: ProviderMetadata
metadata:
  name: certificates
spec:
  displayName: Certificates
  description: TLS certificates that renew themselves.
  tags: [security, tls]
