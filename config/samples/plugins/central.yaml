# For a tenant's workspace: two of the platform's plugins.
apiVersion: plugins.platform-mesh.io/v1alpha1
kind: AdminPlugin
metadata:
  name: alerts
spec:
  definition: alerts
  optionValues:
    - {name: endpoint, value: "https://pager.example.com"}
---
apiVersion: plugins.platform-mesh.io/v1alpha1
kind: AdminPlugin
metadata:
  name: plutono
spec:
  definition: plutono
