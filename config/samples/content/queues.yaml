# The page that a tenant gets by binding queues.example.com: one object for organizations, and one for accounts.
apiVersion: ui.platform-mesh.io/v1alpha1
kind: ContentConfiguration
metadata:
  name: queues-main
  labels:
    ui.platform-mesh.io/content-for: queues.example.com
    ui.platform-mesh.io/entity: main
spec:
  inlineConfiguration:
    contentType: yaml
    content: |
      name: queues-main
      luigiConfigFragment:
        data:
          nodes:
            - entityType: main
              pathSegment: queues
              label: Queues
              icon: list
              context:
                resourceDefinition: {apiGroup: queues_example_com, version: v1, entity: Queue, entityCollection: Queues, scope: Namespaced}
---
apiVersion: ui.platform-mesh.io/v1alpha1
kind: ContentConfiguration
metadata:
  name: queues-account
  labels:
    ui.platform-mesh.io/content-for: queues.example.com
    ui.platform-mesh.io/entity: core_platform-mesh_io_account
spec:
  inlineConfiguration:
    contentType: yaml
    content: |
      name: queues-account
      luigiConfigFragment:
        data:
          nodes:
            - entityType: main.core_platform-mesh_io_account
              pathSegment: queues
              label: Queues
              icon: list
              context:
                resourceDefinition: {apiGroup: queues_example_com, version: v1, entity: Queue, entityCollection: Queues, scope: Namespaced}
