# A third party's module, with the settings of TrustyAI's model evaluation. It is a sample, and not TrustyAI's own.
apiVersion: modules.platform-mesh.io/v1alpha1
kind: ModuleDefinition
metadata:
  name: trustyai
spec:
  description: A sample module for evaluating language models.
  versions:
    - version: 1
      schema:
        type: object
        properties:
          codeExecution: {type: boolean, default: false}
          network: {type: string, enum: [online, offline], default: offline}
    - version: 2
      migration:
        cel: |
          settings.move('codeExecution', 'lmeval.allowCodeExecution')
            .set('lmeval.allowOnline', settings.?network.optMap(n, n == 'online'))
            .unset('network')
      schema:
        type: object
        properties:
          lmeval: &lmeval
            type: object
            properties:
              allowCodeExecution:
                description: Let evaluations run code that comes with a model or a data set.
                type: boolean
                default: false
              allowOnline:
                description: Let evaluations reach the network.
                type: boolean
                default: false
    - version: 3
      migration:
        cel: settings.move('lmeval', 'eval.lmeval')
      schema:
        type: object
        properties:
          eval:
            type: object
            properties:
              lmeval: *lmeval
  configMap:
    name: trustyai-dsc-config
    namespace: opendatahub
    labels:
      app.opendatahub.io/trustyai: "true"
      app.kubernetes.io/part-of: trustyai
      app.opendatahub.io/config-type: dsc-config
    annotations:
      opendatahub.io/managed-by: dsc-trustyai-controller
      opendatahub.io/config-source: datasciencecluster
  chart:
    # Serve the archive that `helm package chart` makes here. Without a runtime cluster, it is not fetched.
    uri: http://127.0.0.1:8879/trustyai-0.1.0.tgz
    values:
      replicas: 2
  workspaces:
    - name: trustyai
      bindings:
        - {workspace: core, export: providers.marketplace.platform-mesh.io}
      kubeconfigs:
        - {name: trustyai-operator, serviceAccount: trustyai-operator}
      objects:
        - apiVersion: apis.kcp.io/v1alpha1
          kind: APIResourceSchema
          metadata: {name: v1.evaluations.trustyai.example.com}
          spec:
            group: trustyai.example.com
            names: {kind: Evaluation, listKind: EvaluationList, plural: evaluations, singular: evaluation}
            scope: Cluster
            versions:
              - name: v1
                served: true
                storage: true
                schema: {type: object, properties: {spec: {type: object, properties: {model: {type: string}}}}}
        - apiVersion: apis.kcp.io/v1alpha2
          kind: APIExport
          metadata: {name: trustyai.example.com}
          spec:
            resources:
              - {group: trustyai.example.com, name: evaluations, schema: v1.evaluations.trustyai.example.com, storage: {crd: {}}}
        - apiVersion: v1
          kind: ServiceAccount
          metadata: {namespace: souk-system, name: trustyai-operator}
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: ClusterRole
          metadata: {name: trustyai-user}
          rules:
            - {apiGroups: [apis.kcp.io], resources: [apiexports], resourceNames: [trustyai.example.com], verbs: [bind]}
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: ClusterRoleBinding
          metadata: {name: trustyai-user}
          roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: trustyai-user}
          subjects:
            - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
        - apiVersion: marketplace.platform-mesh.io/v1alpha1
          kind: ProviderMetadata
          metadata: {name: trustyai}
          spec: {displayName: Sample evaluations}
        - apiVersion: marketplace.platform-mesh.io/v1alpha1
          kind: Offering
          metadata: {name: evaluations}
          spec: {apiExportName: trustyai.example.com, providerMetadataName: trustyai, displayName: Model evaluations}
