apiVersion: marketplace.platform-mesh.io/v1alpha1
kind: Offering
metadata:
  name: plugins.platform-mesh.io
spec:
  apiExportName: plugins.platform-mesh.io
  providerMetadataName: souk
  displayName: Plugins
  description: Install the tools that this platform has approved, and Helm charts of your choice on your own clusters.
  tags: [plugins, helm, clusters]
