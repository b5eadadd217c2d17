replicas: 1
image: registry.k8s.io/pause:3.10
