# The provider of the modules that come with Souk.
apiVersion: marketplace.platform-mesh.io/v1alpha1
kind: ProviderMetadata
metadata:
  name: souk
spec:
  displayName: Souk
  description: Modules of this platform.
