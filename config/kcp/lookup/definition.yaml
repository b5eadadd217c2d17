apiVersion: modules.platform-mesh.io/v1alpha1
kind: ModuleDefinition
metadata:
  name: lookup
spec:
  description: An API with which outside portals look up tenants' offerings, across kcp installations.
  versions:
    - version: 1
      schema:
        type: object
        properties:
          tokenLifetime:
            description: Time for which a new token is valid.
            type: string
            default: 1h
            maxLength: 32
            x-kubernetes-validations:
              - rule: self.matches('^([0-9]{1,6}[hms])+$') && duration(self) >= duration('1s') && duration(self) <= duration('24h')
                message: must be a time from 1s to 24h, such as 15m or 8h
  chart:
    uri: builtin://souk-lookup
  workspaces:
    - objects: {{ objects "platform.yaml" }}
      kubeconfigs:
        - {name: lookup-service, serviceAccount: lookup-service}
    - name: core
      objects: {{ objects "core.yaml" }}
      kubeconfigs:
        - {name: lookup-service-core, serviceAccount: lookup-service}
