# An API to publish with: souk --context provider provider publish -f config/samples/crd.yaml --open
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: buckets.storage.example.com
spec:
  group: storage.example.com
  names: {kind: Bucket, plural: buckets}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                region: {type: string, enum: [eu, us], default: eu}
                sizeGiB: {type: integer, minimum: 1, maximum: 1000}
            status:
              type: object
              properties:
                url: {type: string}
