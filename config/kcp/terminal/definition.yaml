apiVersion: modules.platform-mesh.io/v1alpha1
kind: ModuleDefinition
metadata:
  name: terminal
spec:
  description: Shells in which kubectl acts as its user.
  versions:
    - version: 1
      schema:
        type: object
        properties:
          allowOnline:
            description: Let shells reach public addresses, besides kcp and DNS.
            type: boolean
            default: false
          lifetime:
            description: Time from a Terminal's creation to its end, or 0s for no limit.
            type: string
            default: 2h
            maxLength: 32
            x-kubernetes-validations: &duration
              - rule: self.matches('^([0-9]{1,6}[hms])+$') && duration(self) >= duration('0s')
                message: must be a time such as 90s, 30m or 1h30m
          idleTimeout:
            description: Time without input after which a Terminal ends, or 0s for no limit.
            type: string
            default: 30m
            maxLength: 32
            x-kubernetes-validations: *duration
          limits:
            type: object
            properties:
              perUser:
                description: Terminals that one user may have in all workspaces together, or 0 for no limit.
                type: integer
                default: 10
                minimum: 0
                maximum: 1000000
              perWorkspace:
                description: Terminals that one workspace may have, or 0 for no limit.
                type: integer
                default: 30
                minimum: 0
                maximum: 1000000
  chart:
    uri: builtin://souk-ui
    values:
      gatewayOnly: false
      gateway: {enabled: false}
      contentController: {enabled: false}
      contentWorkspace: {enabled: false}
      validator: {enabled: false}
      portal: {enabled: false}
      terminal: {enabled: true}
  workspaces:
    - name: ui
      bindings:
        - {workspace: core, export: providers.marketplace.platform-mesh.io}
      # The webhooks come before the export, so that no Terminal is ever made without them.
      objects: {{ objects "webhooks.yaml" "schemas/*.yaml" "accounts.yaml" "consumers.yaml" "exports.yaml" "../ui/provider.yaml" "offering.yaml" }}
      webhookServer:
        url: https://terminal-controller-manager.platform-mesh-system.svc:9443
        secretName: terminal-webhook-tls
      kubeconfigs:
        - {name: terminal-controller-manager, serviceAccount: terminal-controller-manager}
    - name: core
      objects: {{ objects "core.yaml" }}
      kubeconfigs:
        - {name: terminal-controller-manager-core, serviceAccount: terminal-controller-manager}
  cleanup:
    deleteResources: [terminals.terminal.platform-mesh.io]
    # A policy stays until its pod is gone.
    runtimeKinds:
      - {apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute}
      - {apiVersion: v1, kind: Service}
      - {apiVersion: v1, kind: Pod}
      - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy}
