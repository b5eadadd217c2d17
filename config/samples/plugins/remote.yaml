# For a tenant's workspace: a chart of their own on two clusters. Each Cluster needs a Secret:
#   kubectl create secret generic qa --from-file=config=qa.kubeconfig
#   kubectl label secret qa plugins.platform-mesh.io/credentials=true
apiVersion: plugins.platform-mesh.io/v1alpha1
kind: Cluster
metadata:
  name: qa
  labels: {stage: qa, monitored: "true"}
spec:
  kubeconfig: {secretRef: {name: qa}}
---
apiVersion: plugins.platform-mesh.io/v1alpha1
kind: Cluster
metadata:
  name: prod
  labels: {stage: prod, monitored: "true"}
spec:
  kubeconfig: {secretRef: {name: prod}}
---
apiVersion: plugins.platform-mesh.io/v1alpha1
kind: PluginDefinition
metadata:
  name: kube-monitoring
spec:
  displayName: Cluster monitoring
  version: 1.0.0
  helmChart: {repository: "oci://registry.example.com/charts", name: kube-monitoring, version: 1.0.0}
  options:
    - {name: retention, type: string, default: 7d}
---
apiVersion: plugins.platform-mesh.io/v1alpha1
kind: PluginPreset
metadata:
  name: kube-monitoring
spec:
  definition: kube-monitoring
  clusterSelector:
    matchLabels: {monitored: "true"}
  releaseNamespace: monitoring
  optionValues:
    - {name: image, value: "monitor:edge"}
