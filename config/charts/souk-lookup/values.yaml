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

# These are as in the other charts, and lookupService can override them.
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

lookupService:
  # Defaults to lookup-service-tls.
  tlsSecret: ""
  # It holds the catalog of every cluster.
  resources:
    requests: {cpu: 50m, memory: 256Mi}
    limits: {cpu: "2", memory: 1Gi}
