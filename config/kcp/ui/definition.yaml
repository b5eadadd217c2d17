apiVersion: modules.platform-mesh.io/v1alpha1
kind: ModuleDefinition
metadata:
  name: ui
spec:
  description: Portal navigation, from the content of what each workspace has bound.
  versions:
    - version: 1
      schema:
        type: object
        properties:
          content:
            type: object
            properties:
              refreshInterval:
                description: Time between fetches of remote content, stretched at random by up to half.
                type: string
                default: 2m
                maxLength: 32
                x-kubernetes-validations:
                  - rule: self.matches('^([0-9]{1,6}[hms])+$') && duration(self) >= duration('1s')
                    message: must be a time of at least 1s, such as 90s, 2m or 1h30m
              allowNetworks:
                description: Loopback, link-local or private networks from which any author may have content fetched.
                type: array
                default: []
                maxItems: 64
                items:
                  type: string
                  maxLength: 64
                  x-kubernetes-validations:
                    - rule: isCIDR(self) || isIP(self)
                      message: must be an address or a network, such as 10.96.0.0/12
  chart:
    uri: builtin://souk-ui
    values:
      gatewayOnly: false
      gateway: {enabled: false}
      terminal: {enabled: false}
      portal: {enabled: false}
  workspaces:
    - name: ui
      bindings:
        - {workspace: core, export: providers.marketplace.platform-mesh.io}
      objects: {{ objects "schemas/*.yaml" "accounts.yaml" "consumers.yaml" "exports.yaml" "provider.yaml" "offering.yaml" }}
      kubeconfigs:
        - {name: content-configuration-controller-manager, serviceAccount: content-configuration-controller-manager}
        - {name: content-configuration-virtual-workspace, serviceAccount: content-configuration-virtual-workspace}
    - name: core
      objects: {{ objects "core.yaml" }}
      kubeconfigs:
        - {name: content-configuration-virtual-workspace-core, serviceAccount: content-configuration-virtual-workspace}
    # The platform workspace holds the content that is for everyone.
    - bindings:
        - {workspace: ui, export: ui.platform-mesh.io}
