apiVersion: modules.platform-mesh.io/v1alpha1
kind: ModuleDefinition
metadata:
  name: plugins
spec:
  description: Helm charts for tenants; approved ones on the runtime cluster, and any on their own.
  versions:
    - version: 1
      schema:
        type: object
        properties:
          allowNetworks:
            description: Loopback, link-local or private networks in which any tenant may name clusters and charts.
            type: array
            default: []
            maxItems: 64
            items:
              type: string
              maxLength: 64
              x-kubernetes-validations:
                - rule: isCIDR(self) || isIP(self)
                  message: must be an address or a network, such as 10.96.0.0/12
          driftInterval:
            description: Time between checks of a release, stretched at random by up to a fifth.
            type: string
            default: 5m
            maxLength: 32
            x-kubernetes-validations: &duration
              - rule: self.matches('^([0-9]{1,6}[hms])+$') && duration(self) >= duration('1s')
                message: must be a time of at least 1s, such as 90s, 5m or 1h30m
          healthTimeout:
            description: Time that a revision has to become healthy. An upgrade of a healthy one is then rolled back.
            type: string
            default: 10m
            maxLength: 32
            x-kubernetes-validations: *duration
          namespaces:
            type: object
            properties:
              quota:
                description: The ResourceQuota of each organization's namespace, or none.
                type: string
                default: "pods=100,persistentvolumeclaims=20,requests.cpu=8,requests.memory=16Gi,requests.storage=200Gi"
                maxLength: 2048
                x-kubernetes-validations: &quantities
                  - rule: self == 'none' || self.matches('^([-./a-z0-9]+=[0-9]+([.][0-9]+)?([mkMGTP]|[KMGTP]i)?(,|$))+$') && !self.endsWith(',')
                    message: must be such as cpu=100m,memory=128Mi, or else none
              defaultRequests:
                description: Default requests of containers in organizations' namespaces, or none.
                type: string
                default: "cpu=50m,memory=128Mi"
                maxLength: 2048
                x-kubernetes-validations: *quantities
              defaultLimits:
                description: Default limits of containers in organizations' namespaces, or none. A container that requests more than this limit is invalid.
                type: string
                default: none
                maxLength: 2048
                x-kubernetes-validations: *quantities
              allowOtherOrganizations:
                description: Give an organization's namespace no NetworkPolicy, so that other organizations' pods can reach it.
                type: boolean
                default: false
          limits:
            type: object
            properties:
              cpuTime:
                description: Processor time that Helm may take to render and apply one chart.
                type: string
                default: 30s
                maxLength: 32
                x-kubernetes-validations: *duration
              memoryMiB:
                description: Memory that Helm may take to render and apply one chart, in MiB.
                type: integer
                default: 512
                minimum: 128
                maximum: 65536
  chart:
    uri: builtin://souk-plugins
  # Only the controller can uninstall from a tenant's cluster, and it needs the Cluster for that.
  cleanup:
    holdResources: [plugins.plugins.platform-mesh.io, pluginpresets.plugins.platform-mesh.io, clusters.plugins.platform-mesh.io]
  workspaces:
    - name: plugins
      bindings:
        - {workspace: core, export: providers.marketplace.platform-mesh.io}
        - {workspace: ui, export: ui.platform-mesh.io, ifModule: ui}
      # The webhooks come before the export, so that no object is ever made without them.
      objects: {{ objects "webhooks.yaml" "schemas/*.yaml" "accounts.yaml" "consumers.yaml" "exports.yaml" "../ui/provider.yaml" "offering.yaml" }}
      webhookServer:
        url: https://plugin-controller-manager.platform-mesh-system.svc:9443
        secretName: plugins-webhook-tls
      kubeconfigs:
        - {name: plugin-controller-manager, serviceAccount: plugin-controller-manager}
    - name: core
      objects: {{ objects "core.yaml" }}
      kubeconfigs:
        - {name: plugin-controller-manager-core, serviceAccount: plugin-controller-manager}
    # The platform workspace holds the AdminPluginDefinitions.
    - bindings:
        - {workspace: plugins, export: plugins.platform-mesh.io}
