{{- if or .Values.gateway.enabled .Values.gatewayOnly }}
{{- $own := .Values.gateway }}

{{- $listener := dict "root" $ "name" "graphql-listener" "values" (merge (pick $own "image") .Values.listener) "metricsPort" 8091 "probe" "tcpSocket: {port: 50051}" }}
{{- include "souk.part" $listener }}
{{- $_ := set $listener.ports "grpc" 50051 }}
{{- include "souk.args" (list $listener "listener" "--schema-handler=grpc"
  (printf "--grpc-listen-addr=%s:50051" $listener.host)
  "--health-probe-bind-address=0" (printf "--metrics-bind-address=%s:8091" $listener.host)
  "--multicluster-runtime-provider=multi"
  "--enable-resource-controller=true" "--resource-controller-providers=kcp"
  (printf "--apiexport-endpoint-slice-name=%s" $own.endpointSlice)
  "--reconciler-gvr=apibindings.v1alpha2.apis.kcp.io" "--anchor-resource=true" "--additional-path-annotation-key=kcp.io/path"
  (printf "--workspace-schema-kubeconfig-override=%s/kubeconfig/kubeconfig" $listener.dir)
  "--enable-clusteraccess-controller=true" "--clusteraccess-controller-providers=single"
  (printf "--cache-namespaces=%s" .Release.Namespace)) }}
{{- include "souk.secret" (list $listener "kubeconfig" $own.kubeconfigSecret "kubeconfig") }}
{{- include "souk.cluster" (list $listener "single-kubeconfig") }}
{{- /* It caches the namespace's Secrets, so it cannot be held to one. */}}
{{- include "souk.role" (list $listener .Release.Namespace (list (dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "get" "list" "watch")))) }}
{{- include "souk.workload" $listener }}
{{- $role := printf "souk:%s:%s" .Release.Namespace $listener.name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
rules:
  - {apiGroups: [gateway.platform-mesh.io], resources: [clusteraccesses], verbs: [get, list, watch]}
  - {apiGroups: [gateway.platform-mesh.io], resources: [clusteraccesses/status], verbs: [update, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role | quote }}}
subjects: [{kind: ServiceAccount, namespace: {{ .Release.Namespace | quote }}, name: {{ $listener.name }}}]

{{- $gateway := dict "root" $ "name" "graphql-gateway" "values" $own "probePort" 8080 }}
{{- include "souk.part" $gateway }}
{{- $_ := set $gateway.ports "http" 8080 }}
{{- include "souk.args" (list $gateway "gateway" "--schema-handler=grpc"
  (printf "--grpc-listener-address=%s.%s.svc:50051" $listener.name .Release.Namespace)
  (printf "--gateway-address=%s" ($gateway.host | default "0.0.0.0")) "--gateway-port=8080") }}
{{- /* The newest marketplace UI selects a claim's matchExpressions, one level below the default limit. */}}
{{- include "souk.args" (list $gateway "--max-query-depth=11") }}
{{- include "souk.workload" $gateway }}
---
# Only the gateway may ask the listener for schemas, which come with kcp's credentials.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{- include "souk.meta" $listener }}
spec:
  podSelector:
    matchLabels:
      {{- include "souk.selector" $listener | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8091}]
    - ports: [{port: 50051}]
      from:
        - podSelector:
            matchLabels:
              {{- include "souk.selector" $gateway | nindent 14 }}
---
# This gives the endpoint single-marketplace, which Platform Mesh's marketplace UI asks for.
apiVersion: gateway.platform-mesh.io/v1alpha1
kind: ClusterAccess
metadata:
  name: marketplace
spec:
  introspectionPath: /clusters/*
  requestPathTemplate: /clusters/{clusterTarget}
  auth:
    kubeconfigSecretRef: {namespace: {{ .Release.Namespace | quote }}, name: {{ $own.marketplaceKubeconfigSecret | quote }}, key: kubeconfig}
{{- end }}
