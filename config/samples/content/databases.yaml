# The page that a tenant gets by binding databases.example.com: one object for organizations, and one for accounts.
apiVersion: ui.platform-mesh.io/v1alpha1
kind: ContentConfiguration
metadata:
  name: databases-main
  labels:
    ui.platform-mesh.io/content-for: databases.example.com
    ui.platform-mesh.io/entity: main
spec:
  inlineConfiguration:
    contentType: yaml
    content: |
      name: databases-main
      luigiConfigFragment:
        data:
          nodes:
            - entityType: main
              pathSegment: databases
              label: Databases
              icon: database
              context:
                resourceDefinition: {apiGroup: databases_example_com, version: v1, entity: Database, entityCollection: Databases, scope: Namespaced}
---
apiVersion: ui.platform-mesh.io/v1alpha1
kind: ContentConfiguration
metadata:
  name: databases-account
  labels:
    ui.platform-mesh.io/content-for: databases.example.com
    ui.platform-mesh.io/entity: core_platform-mesh_io_account
spec:
  inlineConfiguration:
    contentType: yaml
    content: |
      name: databases-account
      luigiConfigFragment:
        data:
          nodes:
            - entityType: main.core_platform-mesh_io_account
              pathSegment: databases
              label: Databases
              icon: database
              context:
                resourceDefinition: {apiGroup: databases_example_com, version: v1, entity: Database, entityCollection: Databases, scope: Namespaced}
