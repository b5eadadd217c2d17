# The page that a tenant gets by binding certificates.example.com: one object for organizations, and one for accounts.
apiVersion: ui.platform-mesh.io/v1alpha1
kind: ContentConfiguration
metadata:
  name: certificates-main
  labels:
    ui.platform-mesh.io/content-for: certificates.example.com
    ui.platform-mesh.io/entity: main
spec:
  inlineConfiguration:
    contentType: yaml
    content: |
      name: certificates-main
      luigiConfigFragment:
        data:
          nodes:
            - entityType: main
              pathSegment: certificates
              label: Certificates
              icon: locked
              context:
                resourceDefinition: {apiGroup: certificates_example_com, version: v1, entity: Certificate, entityCollection: Certificates, scope: Namespaced}
---
apiVersion: ui.platform-mesh.io/v1alpha1
kind: ContentConfiguration
metadata:
  name: certificates-account
  labels:
    ui.platform-mesh.io/content-for: certificates.example.com
    ui.platform-mesh.io/entity: core_platform-mesh_io_account
spec:
  inlineConfiguration:
    contentType: yaml
    content: |
      name: certificates-account
      luigiConfigFragment:
        data:
          nodes:
            - entityType: main.core_platform-mesh_io_account
              pathSegment: certificates
              label: Certificates
              icon: locked
              context:
                resourceDefinition: {apiGroup: certificates_example_com, version: v1, entity: Certificate, entityCollection: Certificates, scope: Namespaced}
