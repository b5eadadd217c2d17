apiVersion: marketplace.platform-mesh.io/v1alpha1
kind: Offering
metadata:
  name: terminal.platform-mesh.io
spec:
  apiExportName: terminal.platform-mesh.io
  providerMetadataName: souk
  displayName: Terminals
  description: A shell in which kubectl acts as you, in this workspace.
  tags: [terminal, shell, kubectl]
