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

controller:
  # Whether to keep a slim copy of every entry in every tenant's workspace: true, false, or auto to do so only
  # while the front-proxy does not route entries to the virtual workspace.
  storeEntries: auto

virtualWorkspace:
  # Defaults to marketplace-virtual-workspace-tls.
  tlsSecret: ""

moduleController:
  enabled: true
  # Secret whose key "kubeconfig" has the credentials of kcp's admin.
  adminKubeconfigSecret: souk-admin-kubeconfig
  platformWorkspace: root:platform-mesh-system
  # kcp's URL for modules' pods. Defaults to that of the admin's kubeconfig.
  kcpURL: ""
  # Where kcp reaches the controller. Defaults to its Service.
  webhookURL: ""
  # It may manage workloads in these alone. Missing ones are made, under the restricted Pod Security level.
  # The terminals' namespace is added if it exists, or if chartValues has the key terminal.
  namespaces: [platform-mesh-system]
  # Further rules there, for the charts of other modules.
  extraRules: []
  # Make it the cluster's admin instead, for charts that have cluster-scoped objects. AdminPlugins need this too.
  clusterAdmin: false
  # Values of the charts souk-ui, souk-lookup and souk-plugins, for the modules that come with Souk. They get this chart's common ones anyway.
  chartValues: {}
