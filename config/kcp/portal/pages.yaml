# The portal's own pages, for organizations and for accounts. Each also defines the entity type that providers add to.
apiVersion: ui.platform-mesh.io/v1alpha1
kind: ContentConfiguration
metadata:
  name: portal-main
  labels:
    ui.platform-mesh.io/entity: main
spec:
  inlineConfiguration:
    contentType: yaml
    content: |
      name: portal-main
      luigiConfigFragment:
        data:
          nodes:
            - {entityType: global, pathSegment: home, hideFromNav: true, defineEntity: {id: main}}
            - {entityType: main, pathSegment: home, label: Home, icon: home, order: 0, url: "souk:home"}
            - {entityType: main, pathSegment: marketplace, label: Marketplace, icon: retail-store, order: 10, url: "souk:marketplace"}
            - {entityType: main, pathSegment: offerings, label: Your offerings, icon: product, order: 20, url: "souk:offerings"}
            - entityType: main
              pathSegment: members
              label: Members
              icon: group
              url: "souk:members"
              category: {id: settings, label: Settings, order: 10000}
---
apiVersion: ui.platform-mesh.io/v1alpha1
kind: ContentConfiguration
metadata:
  name: portal-account
  labels:
    ui.platform-mesh.io/entity: core_platform-mesh_io_account
spec:
  inlineConfiguration:
    contentType: yaml
    content: |
      name: portal-account
      luigiConfigFragment:
        data:
          nodes:
            - entityType: global
              pathSegment: home
              hideFromNav: true
              defineEntity: {id: main}
              children:
                - {pathSegment: ":accountId", defineEntity: {id: core_platform-mesh_io_account, contextKey: accountId}}
            - {entityType: main.core_platform-mesh_io_account, pathSegment: home, label: Home, icon: home, order: 0, url: "souk:home"}
            - {entityType: main.core_platform-mesh_io_account, pathSegment: marketplace, label: Marketplace, icon: retail-store, order: 10, url: "souk:marketplace"}
            - {entityType: main.core_platform-mesh_io_account, pathSegment: offerings, label: Your offerings, icon: product, order: 20, url: "souk:offerings"}
            - entityType: main.core_platform-mesh_io_account
              pathSegment: members
              label: Members
              icon: group
              url: "souk:members"
              category: {id: settings, label: Settings, order: 10000}
