apiVersion: modules.platform-mesh.io/v1alpha1
kind: ModuleDefinition
metadata:
  name: portal
spec:
  description: Web pages for the marketplace, providers' content, members and terminals.
  requires: [ui]
  versions:
    - version: 1
      schema:
        type: object
        properties:
          oidc:
            type: object
            properties:
              issuerURL:
                description: OpenID issuer that kcp trusts, in place of the LoginConfigs'. {organization} in it stands for the organization that the user names.
                type: string
                default: ""
                maxLength: 2048
                x-kubernetes-validations: &url
                  - rule: self.matches('^(https://[^/?#\\s]+|http://(localhost|127\\.0\\.0\\.1)(:[0-9]+)?)(/[^?#\\s]*)?$|^$')
                    message: must be of the form https://HOST; only loopback may have http
              clientID:
                description: The portal's client at the issuer, which kcp must accept as an audience.
                type: string
                default: portal
                minLength: 1
                maxLength: 256
              organizations:
                description: Organizations with an issuer of their own, each with name, issuerURL and maybe clientID.
                type: array
                default: []
                maxItems: 1000
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name, issuerURL]
                  properties:
                    name: {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
                    issuerURL: {type: string, minLength: 1, maxLength: 256, x-kubernetes-validations: *url}
                    clientID: {type: string, maxLength: 256}
              scopes:
                description: Scopes to ask for besides openid. Without any, email, profile and groups, as far as the issuer lists them.
                type: array
                default: []
                maxItems: 32
                items: {type: string, maxLength: 256, pattern: '^[^\s,]+$'}
              required:
                description: Allow only single sign-on, and remove the form for a token.
                type: boolean
                default: false
          sessionLifetime:
            description: Time after which a user must sign in again.
            type: string
            default: 12h
            maxLength: 32
            x-kubernetes-validations:
              - rule: self.matches('^([0-9]{1,6}[hms])+$') && duration(self) >= duration('1m')
                message: must be a time of at least 1m, such as 30m or 12h
          tokenOrigins:
            description: Origins whose pages get the user's token. Any provider can open such a page, so it must not trust its URL or context with it.
            type: array
            default: []
            maxItems: 64
            items:
              type: string
              maxLength: 300
              x-kubernetes-validations:
                - rule: self.matches('^(https://[-a-z0-9.]+|http://(localhost|127\\.0\\.0\\.1))(:[0-9]+)?$')
                  message: must be of the form https://HOST[:PORT], in lower case and without a path or a wildcard
          terminalURL:
            description: Where the portal reaches terminals; the URL before /terminals/.
            type: string
            default: ""
            maxLength: 2048
            x-kubernetes-validations: *url
          gatewayURL:
            description: Where browsers reach the GraphQL gateway; the URL before /WORKSPACE/graphql.
            type: string
            default: ""
            maxLength: 2048
            x-kubernetes-validations: *url
  chart:
    uri: builtin://souk-ui
    values:
      gatewayOnly: false
      gateway: {enabled: false}
      contentController: {enabled: false}
      contentWorkspace: {enabled: false}
      validator: {enabled: false}
      terminal: {enabled: false}
      portal: {enabled: true}
  workspaces:
    - bindings:
        - {workspace: ui, export: ui.platform-mesh.io}
      transientObjects: {{ objects "pages.yaml" }}
    - name: core
      objects: {{ objects "core.yaml" }}
      kubeconfigs:
        - {name: portal, serviceAccount: portal}
