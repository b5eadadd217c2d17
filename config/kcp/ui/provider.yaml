# The provider of every module in the UI workspace.
apiVersion: marketplace.platform-mesh.io/v1alpha1
kind: ProviderMetadata
metadata:
  name: souk
spec:
  displayName: Souk
  description: Modules of this platform.
