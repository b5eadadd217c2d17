# The plugins module's export. Where kcp lacks v1alpha2, the installer converts it.
apiVersion: apis.kcp.io/v1alpha2
kind: APIExport
metadata:
  name: plugins.platform-mesh.io
spec:
  resources:
    - group: plugins.platform-mesh.io
      name: adminplugindefinitions
      schema: {{ schema "adminplugindefinitions" }}
      storage: {crd: {}}
    - group: plugins.platform-mesh.io
      name: adminplugins
      schema: {{ schema "adminplugins" }}
      storage: {crd: {}}
    - group: plugins.platform-mesh.io
      name: clusters
      schema: {{ schema "clusters" }}
      storage: {crd: {}}
    - group: plugins.platform-mesh.io
      name: plugindefinitions
      schema: {{ schema "plugindefinitions" }}
      storage: {crd: {}}
    - group: plugins.platform-mesh.io
      name: pluginpresets
      schema: {{ schema "pluginpresets" }}
      storage: {crd: {}}
    - group: plugins.platform-mesh.io
      name: plugins
      schema: {{ schema "plugins" }}
      storage: {crd: {}}
  permissionClaims:
    # Kubeconfigs and options' values. The watch tells of a change.
    - resource: secrets
      verbs: [get, list, watch]
      defaultSelector:
        matchLabels: {plugins.platform-mesh.io/credentials: "true"}
  maximalPermissionPolicy:
    local: {}
