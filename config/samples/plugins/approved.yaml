# For the platform workspace. Put in a registry and charts of your own.
apiVersion: plugins.platform-mesh.io/v1alpha1
kind: AdminPluginDefinition
metadata:
  name: alerts
spec:
  displayName: Alerts
  description: Collects your organization's alerts, and shows them in the portal.
  version: 2.3.5
  docMarkDownUrl: https://docs.example.com/alerts/README.md
  helmChart: {repository: "oci://registry.example.com/charts", name: alerts, version: 0.15.5}
  singleton: true
  options:
    - {name: endpoint, type: string, required: true, regex: "^https://", description: Where alerts are sent.}
    - {name: auth.token, type: secret, description: The token for that endpoint.}
    - {name: replicas, type: int, default: 1, regex: "^[1-3]$"}
  uiApplication: {name: supernova, version: latest, url: "https://ui.example.com/alerts/"}
  weight: 0
---
apiVersion: plugins.platform-mesh.io/v1alpha1
kind: AdminPluginDefinition
metadata:
  name: plutono
spec:
  displayName: Dashboards
  version: 1.0.0
  helmChart: {repository: "oci://registry.example.com/charts", name: plutono, version: 1.0.0}
  options:
    - {name: anonymous, type: bool, default: false}
    - {name: sources, type: list, description: URLs to read metrics from.}
    - {name: labels, type: map}
