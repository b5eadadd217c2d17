# A micro-frontend that a tenant gets by binding certificates.example.com. "souk up" serves it, and fills in PAGES_URL.
apiVersion: ui.platform-mesh.io/v1alpha1
kind: ContentConfiguration
metadata:
  name: certificate-guide-main
  labels:
    ui.platform-mesh.io/content-for: certificates.example.com
    ui.platform-mesh.io/entity: main
spec:
  inlineConfiguration:
    contentType: yaml
    content: |
      name: certificate-guide-main
      luigiConfigFragment:
        data:
          nodes:
            - entityType: main
              pathSegment: certificate-guide
              label: Certificate guide
              icon: learning-assistant
              url: PAGES_URL/certificates.html
---
apiVersion: ui.platform-mesh.io/v1alpha1
kind: ContentConfiguration
metadata:
  name: certificate-guide-account
  labels:
    ui.platform-mesh.io/content-for: certificates.example.com
    ui.platform-mesh.io/entity: core_platform-mesh_io_account
spec:
  inlineConfiguration:
    contentType: yaml
    content: |
      name: certificate-guide-account
      luigiConfigFragment:
        data:
          nodes:
            - entityType: main.core_platform-mesh_io_account
              pathSegment: certificate-guide
              label: Certificate guide
              icon: learning-assistant
              url: PAGES_URL/certificates.html
