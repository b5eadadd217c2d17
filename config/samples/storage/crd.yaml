# An API as kubebuilder would write it. cmd/sample-provider is its controller.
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
      additionalPrinterColumns:
        - {name: Region, type: string, jsonPath: .spec.region}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Secret, type: string, jsonPath: .status.secretName}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Bucket is a place to keep files.
          type: object
          properties:
            spec:
              description: The bucket that you want.
              type: object
              default: {}
              properties:
                region: {description: Where the files are kept., type: string, enum: [eu, us], default: eu}
                sizeGiB: {description: How much the bucket may hold., type: integer, minimum: 1, maximum: 1000, default: 10}
            status:
              description: The bucket that you have.
              type: object
              properties:
                secretName: {description: The Secret in this namespace that has the bucket's URL and key., type: string}
                conditions:
                  description: Ready is true once that Secret is there.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer}
                      lastTransitionTime: {type: string, format: date-time}
