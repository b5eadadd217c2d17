# A micro-frontend that a tenant gets by binding databases.example.com. "souk up" serves it, and fills in PAGES_URL.
apiVersion: ui.platform-mesh.io/v1alpha1
kind: ContentConfiguration
metadata:
  name: size-planner-main
  labels:
    ui.platform-mesh.io/content-for: databases.example.com
    ui.platform-mesh.io/entity: main
spec:
  inlineConfiguration:
    contentType: yaml
    content: |
      name: size-planner-main
      luigiConfigFragment:
        data:
          nodes:
            - entityType: main
              pathSegment: size-planner
              label: Size planner
              icon: measure
              url: PAGES_URL/databases.html
---
apiVersion: ui.platform-mesh.io/v1alpha1
kind: ContentConfiguration
metadata:
  name: size-planner-account
  labels:
    ui.platform-mesh.io/content-for: databases.example.com
    ui.platform-mesh.io/entity: core_platform-mesh_io_account
spec:
  inlineConfiguration:
    contentType: yaml
    content: |
      name: size-planner-account
      luigiConfigFragment:
        data:
          nodes:
            - entityType: main.core_platform-mesh_io_account
              pathSegment: size-planner
              label: Size planner
              icon: measure
              url: PAGES_URL/databases.html
