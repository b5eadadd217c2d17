# The platform workspace of an unsplit Platform Mesh, cut down to the kinds, fields and rights that matter to Souk.
apiVersion: apis.kcp.io/v1alpha1
kind: APIResourceSchema
metadata: {name: old.contentconfigurations.ui.platform-mesh.io}
spec:
  group: ui.platform-mesh.io
  names: {plural: contentconfigurations, singular: contentconfiguration, kind: ContentConfiguration, listKind: ContentConfigurationList, shortNames: [cc]}
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              inlineConfiguration:
                type: object
                required: [content, contentType]
                properties: {content: &text {type: string}, contentType: &format {type: string, enum: [json, yaml]}}
              remoteConfiguration:
                type: object
                required: [url, contentType]
                properties:
                  contentType: *format
                  url: *text
                  internalUrl: *text
                  authentication: {type: object, properties: {type: *text, secretRef: {type: object, properties: {name: *text}}}}
          status:
            type: object
            properties:
              configurationResult: *text
              nextReconcileTime: *text
              observedGeneration: {type: integer}
              conditions: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apis.kcp.io/v1alpha1
kind: APIResourceSchema
metadata: {name: old.providermetadatas.ui.platform-mesh.io}
spec:
  group: ui.platform-mesh.io
  names: {plural: providermetadatas, singular: providermetadata, kind: ProviderMetadata, listKind: ProviderMetadataList}
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        type: object
        properties:
          spec: {type: object, required: [displayName], properties: {displayName: {type: string}}, x-kubernetes-preserve-unknown-fields: true}
          status: {type: object}
---
apiVersion: apis.kcp.io/v1alpha1
kind: APIResourceSchema
metadata: {name: old.accountinfos.core.platform-mesh.io}
spec:
  group: core.platform-mesh.io
  names: {plural: accountinfos, singular: accountinfo, kind: AccountInfo, listKind: AccountInfoList}
  scope: Cluster
  versions: [{name: v1alpha1, served: true, storage: true, schema: {type: object}}]
---
apiVersion: apis.kcp.io/v1alpha1
kind: APIResourceSchema
metadata: {name: old.terminals.terminal.platform-mesh.io}
spec:
  group: terminal.platform-mesh.io
  names: {plural: terminals, singular: terminal, kind: Terminal, listKind: TerminalList}
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        type: object
        properties:
          spec: {type: object}
          status:
            type: object
            properties:
              phase: &text {type: string}
              sessionId: *text
              createdBy: *text
              podName: *text
              workspacePath: *text
              nextReconcileTime: *text
              observedGeneration: {type: integer}
              conditions: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apis.kcp.io/v1alpha1
kind: APIExport
metadata: {name: core.platform-mesh.io}
spec:
  latestResourceSchemas: [old.accountinfos.core.platform-mesh.io, old.contentconfigurations.ui.platform-mesh.io, old.providermetadatas.ui.platform-mesh.io]
  permissionClaims:
    - {all: true, group: tenancy.kcp.io, resource: workspaces, identityHash: TENANCY}
    - {all: true, group: tenancy.kcp.io, resource: workspacetypes, identityHash: TENANCY}
    - {all: true, group: apis.kcp.io, resource: apibindings}
    - {all: true, group: apis.kcp.io, resource: apiexports}
    - {all: true, group: apis.kcp.io, resource: apiresourceschemas}
    - {all: true, group: core.kcp.io, resource: logicalclusters}
    - {all: true, resource: secrets}
---
apiVersion: apis.kcp.io/v1alpha1
kind: APIExport
metadata: {name: terminal.platform-mesh.io}
spec:
  latestResourceSchemas: [old.terminals.terminal.platform-mesh.io]
---
apiVersion: apis.kcp.io/v1alpha1
kind: APIExportEndpointSlice
metadata: {name: core.platform-mesh.io}
spec: {export: {path: "root:platform-mesh-system", name: core.platform-mesh.io}}
---
apiVersion: apis.kcp.io/v1alpha1
kind: APIExportEndpointSlice
metadata: {name: terminal.platform-mesh.io}
spec: {export: {path: "root:platform-mesh-system", name: terminal.platform-mesh.io}}
---
# The content controller's account.
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: default, name: extension-manager}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: extension-manager}
rules:
  - {apiGroups: [apis.kcp.io], resources: [apiexports/content], resourceNames: [core.platform-mesh.io], verbs: ["*"]}
  - {apiGroups: [apis.kcp.io], resources: [apiexportendpointslices, apibindings], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: extension-manager}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: extension-manager}
subjects: [{kind: ServiceAccount, namespace: default, name: extension-manager}]
