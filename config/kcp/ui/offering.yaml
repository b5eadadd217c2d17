# The module reaches authors through the marketplace, like any provider.
apiVersion: marketplace.platform-mesh.io/v1alpha1
kind: Offering
metadata:
  name: ui.platform-mesh.io
spec:
  apiExportName: ui.platform-mesh.io
  providerMetadataName: souk
  displayName: Portal content
  description: Write ContentConfigurations, which add pages to a portal. You do not need this to see providers' pages.
  tags: [ui, navigation]
