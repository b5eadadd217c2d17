# Content in the platform workspace is for every tenant. It defines the entity types that providers add to.
apiVersion: ui.platform-mesh.io/v1alpha1
kind: ContentConfiguration
metadata:
  name: main-home
  labels:
    ui.platform-mesh.io/entity: main
spec:
  inlineConfiguration:
    contentType: yaml
    content: |
      name: main-home
      luigiConfigFragment:
        data:
          nodes:
            - entityType: global
              pathSegment: home
              hideFromNav: true
              defineEntity: {id: main}
---
apiVersion: ui.platform-mesh.io/v1alpha1
kind: ContentConfiguration
metadata:
  name: account-home
  labels:
    ui.platform-mesh.io/entity: core_platform-mesh_io_account
spec:
  inlineConfiguration:
    contentType: yaml
    content: |
      name: account-home
      luigiConfigFragment:
        data:
          nodes:
            - entityType: global
              pathSegment: home
              hideFromNav: true
              defineEntity: {id: main}
              children:
                - pathSegment: ":accountId"
                  defineEntity: {id: core_platform-mesh_io_account, contextKey: accountId}
