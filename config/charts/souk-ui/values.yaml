image:
  repository: souk
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Secret with the files that "souk install" wrote. Defaults to <release>-kubeconfigs. Each pod gets only its own.
kubeconfigSecret: ""
# Secret whose key "kubeconfig" is for the platform workspace of an unsplit Platform Mesh, to also follow its export.
unsplitKubeconfigSecret: ""
# Where pods reach the cluster that they run in.
kubernetesURL: https://kubernetes.default.svc
logLevel: info

tls:
  # A cert-manager issuer, such as {kind: Issuer, name: root-server-ca}.
  issuerRef: {}
  # Without an issuer, the module controller can issue and renew the certificates. With neither, you make each Secret <service>-tls.
  selfIssued: false

frontProxy:
  # Secret with the CA of the front-proxy's client certificate. Without it, only bearer tokens are accepted.
  clientCASecret: ""
  clientCAKey: tls.crt
  # Common names that this certificate may have. An empty list means this default too.
  allowedNames: [kcp-front-proxy]

# These hold for every part below, and each part can override them.
workloads:
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {cpu: "2", memory: 512Mi}
  extraArgs: []
  # Empty for all of the pod's addresses.
  bindAddress: ""
  # The folder below which Secrets are mounted.
  mountPath: /etc/souk
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  hostAliases: []
  priorityClassName: ""

# Deploy the GraphQL gateway and nothing else, whatever the switches below say.
gatewayOnly: false

# The most that one workspace's ContentConfigurations may take. Beyond it, the newest are not served.
contentBudget:
  count: 10000
  size: 16Mi

contentController:
  enabled: true

contentWorkspace:
  enabled: true
  # Defaults to content-configuration-virtual-workspace-tls.
  tlsSecret: ""

# It serves POST /validate, without TLS or authentication.
validator:
  enabled: true

terminal:
  enabled: false
  # The shells' image. Defaults to <image.repository>-terminal, with the same tag.
  shellImage: ""
  # Where shells run. It is made if it is missing, and nothing else may use it. It needs copies of any imagePullSecrets.
  namespace: terminal-sessions
  # The Gateway to which each shell's HTTPRoute attaches, and the routes' host names.
  gatewayName: k8sapi-gateway
  gatewayNamespace: platform-mesh-system
  hostnames: []
  # Where shells' traffic to kcp ends up, as CIDRs or as NAMESPACE/LABEL=VALUE. Set it if kcp's URL is a Service.
  kcpEgress: []

portal:
  enabled: false
  # With host names, it gets an HTTPRoute to this Gateway, which must have TLS.
  hostnames: []
  gatewayName: k8sapi-gateway
  gatewayNamespace: platform-mesh-system
  # Secret with the keys client-secret and client-secret.<organization>, for OIDC clients that have a secret.
  clientSecrets: ""
  # Secret whose key ca.crt is trusted for issuers and terminals, besides the system's and kcp's CAs.
  caSecret: ""

# Platform Mesh's GraphQL gateway. The cluster needs its CRD clusteraccesses.gateway.platform-mesh.io.
gateway:
  enabled: false
  image: ghcr.io/platform-mesh/platform-mesh/kubernetes-graphql-gateway:v1.16.16
  # Secret whose key "kubeconfig" has an admin's credentials for the core workspace.
  kubeconfigSecret: graphql-gateway-kubeconfig
  # Each workspace that binds this export of that workspace gets an endpoint.
  endpointSlice: marketplace.platform-mesh.io
  # Secret with the same credentials, for https://<front-proxy>/services/marketplace.
  marketplaceKubeconfigSecret: graphql-gateway-marketplace-kubeconfig
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {cpu: "2", memory: 1536Mi}

# It reads each workspace's API for the gateway, and runs only with that.
listener:
  replicas: 1
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {cpu: "2", memory: 1Gi}
