# The core's exports. Where kcp lacks v1alpha2, the installer converts them.
apiVersion: apis.kcp.io/v1alpha2
kind: APIExport
metadata:
  name: marketplace.platform-mesh.io
spec:
  resources:
    - group: marketplace.platform-mesh.io
      name: accessrequests
      schema: {{ schema "accessrequests" }}
      storage: {crd: {}}
    - group: marketplace.platform-mesh.io
      name: marketplaceentries
      schema: {{ schema "marketplaceentries" }}
      storage: {crd: {}}
  permissionClaims:
    # What the workspace has installed.
    - {group: apis.kcp.io, resource: apibindings, verbs: [get, list, watch]}
    - {group: core.kcp.io, resource: logicalclusters, verbs: [get, list, watch]}
    # The true paths of its children.
    - {group: tenancy.kcp.io, resource: workspaces, identityHash: {{ quote .TenancyIdentity }}, verbs: [get, list, watch]}
    # Whether a user whom the front-proxy vouches for may enter it.
    - {group: authorization.k8s.io, resource: subjectaccessreviews, verbs: [create]}
  maximalPermissionPolicy:
    local: {}
---
apiVersion: apis.kcp.io/v1alpha2
kind: APIExport
metadata:
  name: providers.marketplace.platform-mesh.io
spec:
  resources:
    - group: marketplace.platform-mesh.io
      name: consumerrequests
      schema: {{ schema "consumerrequests" }}
      storage: {crd: {}}
    - group: marketplace.platform-mesh.io
      name: offerings
      schema: {{ schema "offerings" }}
      storage: {crd: {}}
    - group: marketplace.platform-mesh.io
      name: providermetadatas
      schema: {{ schema "providermetadatas" }}
      storage: {crd: {}}
  permissionClaims:
    - {group: apis.kcp.io, resource: apiexports, verbs: [get, list, watch]}
    - {group: apis.kcp.io, resource: apiresourceschemas, verbs: [get, list, watch]}
    - {group: core.kcp.io, resource: logicalclusters, verbs: [get, list, watch]}
  maximalPermissionPolicy:
    local: {}
---
# No role lets anyone bind this one, so only kcp's admins can.
apiVersion: apis.kcp.io/v1alpha2
kind: APIExport
metadata:
  name: modules.platform-mesh.io
spec:
  resources:
    - group: modules.platform-mesh.io
      name: moduledefinitions
      schema: {{ schema "moduledefinitions" }}
      storage: {crd: {}}
    - group: modules.platform-mesh.io
      name: modulesettings
      schema: {{ schema "modulesettings" }}
      storage: {crd: {}}
  maximalPermissionPolicy:
    local: {}
---
# Nor this one.
apiVersion: apis.kcp.io/v1alpha2
kind: APIExport
metadata:
  name: lookup.platform-mesh.io
spec:
  resources:
    - group: lookup.platform-mesh.io
      name: clientconfigs
      schema: {{ schema "clientconfigs" }}
      storage: {crd: {}}
    - group: lookup.platform-mesh.io
      name: clusterconfigs
      schema: {{ schema "clusterconfigs" }}
      storage: {crd: {}}
    - group: lookup.platform-mesh.io
      name: loginconfigs
      schema: {{ schema "loginconfigs" }}
      storage: {crd: {}}
    - group: lookup.platform-mesh.io
      name: suspensions
      schema: {{ schema "suspensions" }}
      storage: {crd: {}}
    - group: lookup.platform-mesh.io
      name: tenantconfigs
      schema: {{ schema "tenantconfigs" }}
      storage: {crd: {}}
  maximalPermissionPolicy:
    local: {}
