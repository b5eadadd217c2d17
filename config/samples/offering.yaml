# Puts the export of root:providers:queues on the marketplace.
apiVersion: marketplace.platform-mesh.io/v1alpha1
kind: ProviderMetadata
metadata:
  name: messaging-team
spec:
  displayName: Messaging Team
---
apiVersion: marketplace.platform-mesh.io/v1alpha1
kind: Offering
metadata:
  name: queues
spec:
  apiExportName: queues.example.com
  providerMetadataName: messaging-team
  displayName: Message queues
  description: Durable queues with at-least-once delivery.
  tags: [messaging]
