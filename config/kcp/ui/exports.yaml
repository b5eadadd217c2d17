# The UI module's export. Where kcp lacks v1alpha2, the installer converts it.
apiVersion: apis.kcp.io/v1alpha2
kind: APIExport
metadata:
  name: ui.platform-mesh.io
spec:
  resources:
    - group: ui.platform-mesh.io
      name: contentconfigurations
      schema: {{ schema "contentconfigurations" }}
      storage: {crd: {}}
  permissionClaims:
    # Credentials for remote content.
    - resource: secrets
      verbs: [get]
      defaultSelector:
        matchLabels: {ui.platform-mesh.io/content-credentials: "true"}
    # For warnings: whose entity types the workspace can use, and whether content-for names one of its exports.
    - {group: apis.kcp.io, resource: apibindings, verbs: [get, list, watch]}
    - {group: apis.kcp.io, resource: apiexports, verbs: [get, list, watch]}
  maximalPermissionPolicy:
    local: {}
