# Settings from two versions ago. They still apply, and `souk modules migrate` brings the file up to date.
apiVersion: modules.platform-mesh.io/v1alpha1
kind: ModuleSettings
metadata:
  name: trustyai
spec:
  enabled: true
  version: 1
  settings:
    codeExecution: true # some benchmarks need it
    network: offline
