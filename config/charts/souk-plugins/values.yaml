image:
  repository: souk
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Secret with the files that "souk install" wrote. Defaults to <release>-kubeconfigs. Each pod gets only its own.
kubeconfigSecret: ""
# Where pods reach the cluster that they run in.
kubernetesURL: https://kubernetes.default.svc
logLevel: info

# These are as in the other charts, and pluginController can override them.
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

pluginController:
  # Install AdminPlugins in this cluster. That takes a ClusterRole with which the controller could become admin of any namespace.
  runsAdminPlugins: true
  # The module controller sets this to false, as the chart souk-core then has that role.
  createClusterRole: true
  # Each Helm job is a process beside it. The limit allows for --max-concurrent-jobs times the setting limits.memoryMiB.
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {cpu: "4", memory: 9Gi}
