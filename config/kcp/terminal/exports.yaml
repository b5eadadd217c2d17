# The terminal module's export. It claims nothing: a shell acts with its user's own token.
apiVersion: apis.kcp.io/v1alpha2
kind: APIExport
metadata:
  name: terminal.platform-mesh.io
spec:
  resources:
    - group: terminal.platform-mesh.io
      name: terminals
      schema: {{ schema "terminals" }}
      storage: {crd: {}}
  maximalPermissionPolicy:
    local: {}
