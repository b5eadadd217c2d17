# What the marketplace says about the API. "souk provider publish" needs none of this, and fills in the rest.
apiVersion: apis.kcp.io/v1alpha2
kind: APIExport
metadata:
  name: storage.example.com
spec:
  permissionClaims:
    # The selector keeps a tenant's other Secrets out of reach.
    - resource: secrets
      verbs: [get, list, watch, create, update]
      defaultSelector:
        matchLabels: {app.kubernetes.io/managed-by: storage.example.com}
---
apiVersion: marketplace.platform-mesh.io/v1alpha1
kind: ProviderMetadata
metadata:
  name: storage-team
spec:
  displayName: Storage Team
---
apiVersion: marketplace.platform-mesh.io/v1alpha1
kind: Offering
metadata:
  name: buckets
spec:
  displayName: Buckets
  description: Storage for files. Each Bucket gets a Secret with its URL and key.
  version: 1.0.0
  claims:
    - resource: secrets
      reason: To put each bucket's key beside it.
  examples:
    - title: A bucket in the United States
      object:
        apiVersion: storage.example.com/v1
        kind: Bucket
        metadata: {name: photos}
        spec: {region: us, sizeGiB: 50}
