{{- /* The other charts link to this file. */ -}}

{{- define "souk.tag" }}{{ .Values.image.tag | default .Chart.AppVersion }}{{ end }}

{{- /* souk.meta is the metadata of a part's object. It takes root and name, and maybe namespace. */}}
{{- define "souk.meta" }}
metadata:
  name: {{ .name }}
  namespace: {{ .namespace | default .root.Release.Namespace | quote }}
  labels:
    {{- include "souk.labels" . | nindent 4 }}
{{- end }}

{{- define "souk.labels" -}}
{{ include "souk.selector" . }}
app.kubernetes.io/part-of: souk
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{- define "souk.selector" -}}
app.kubernetes.io/name: {{ .name }}
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
{{- end }}

{{- /*
souk.part turns a dict of root, name and values into a part, which the templates below add to.
A part has dir for its files, host to put before a port, and args, mounts and ports.
*/}}
{{- define "souk.part" }}
{{- $values := mergeOverwrite (deepCopy .root.Values.workloads) (deepCopy .values) }}
{{- $host := ternary (printf "[%s]" $values.bindAddress) $values.bindAddress (contains ":" $values.bindAddress) }}
{{- $_ := set . "values" $values }}
{{- $_ := merge . (dict "dir" $values.mountPath "host" $host "args" list "mounts" dict "ports" dict "probePort" 8090) }}
{{- end }}

{{- /* souk.args takes a part, and then its further arguments. */}}
{{- define "souk.args" }}
{{- $_ := set (first .) "args" (concat (first .).args (rest .)) }}
{{- end }}

{{- /* souk.secret takes a part, a flag, a Secret and a key. It mounts that key alone, and passes the file. */}}
{{- define "souk.secret" }}
{{- $part := index . 0 }}{{ $flag := index . 1 }}{{ $key := index . 3 }}
{{- $_ := set $part.mounts $flag (dict "secret" (dict "secretName" (index . 2) "defaultMode" 288 "items" (list (dict "key" $key "path" $key)))) }}
{{- include "souk.args" (list $part (printf "--%s=%s/%s/%s" $flag $part.dir $flag $key)) }}
{{- end }}

{{- /* souk.kubeconfig takes a part, a flag, and the name of a file from "souk install". */}}
{{- define "souk.kubeconfig" }}
{{- $root := (first .).root }}
{{- $secret := $root.Values.kubeconfigSecret | default (printf "%s-kubeconfigs" $root.Release.Name) }}
{{- include "souk.secret" (list (first .) (index . 1) $secret (printf "%s.kubeconfig" (index . 2))) }}
{{- end }}

{{- /* souk.service makes a part one of Souk's long-running binaries. */}}
{{- define "souk.service" }}
{{- include "souk.part" . }}
{{- $_ := set . "metricsPort" 9090 }}
{{- include "souk.args" (list . (printf "--log-level=%s" .root.Values.logLevel) (printf "--health-probe-bind-address=%s:8090" .host) (printf "--metrics-bind-address=%s:9090" .host)) }}
{{- end }}

{{- /* souk.account gives a part its own identity in kcp, and that for any unsplit platform. */}}
{{- define "souk.account" }}
{{- include "souk.kubeconfig" (list . "kubeconfig" .name) }}
{{- if .root.Values.unsplitKubeconfigSecret }}
{{- include "souk.secret" (list . "unsplit-kubeconfig" .root.Values.unsplitKubeconfigSecret "kubeconfig") }}
{{- end }}
{{- end }}

{{- /* souk.cluster takes a part, and the flags that get a kubeconfig for the pod's own account. No other part has a token. */}}
{{- define "souk.cluster" }}
{{- $part := first . }}
{{- $_ := set $part.mounts "cluster" (dict "projected" (dict "defaultMode" 288 "sources" (list
  (dict "serviceAccountToken" (dict "path" "token"))
  (dict "configMap" (dict "name" "kube-root-ca.crt"))
  (dict "configMap" (dict "name" (printf "%s-kubeconfig" $part.name))))))
}}
{{- range rest . }}{{ include "souk.args" (list $part (printf "--%s=%s/cluster/kubeconfig" . $part.dir)) }}{{ end }}
---
apiVersion: v1
kind: ConfigMap
{{- include "souk.meta" (dict "root" $part.root "name" (printf "%s-kubeconfig" $part.name)) }}
data:
  kubeconfig: |
    apiVersion: v1
    kind: Config
    current-context: pod
    contexts: [{name: pod, context: {cluster: pod, user: pod}}]
    clusters: [{name: pod, cluster: {server: {{ $part.root.Values.kubernetesURL | quote }}, certificate-authority: ca.crt}}]
    users: [{name: pod, user: {tokenFile: token}}]
{{- end }}

{{- /* souk.virtualWorkspace makes a service one. */}}
{{- define "souk.virtualWorkspace" }}
{{- include "souk.args" (list . (printf "--bind-address=%s" (.values.bindAddress | default "0.0.0.0")) "--secure-port=8443") }}
{{- $proxy := .root.Values.frontProxy }}
{{- if $proxy.clientCASecret }}
{{- include "souk.secret" (list . "requestheader-client-ca-file" $proxy.clientCASecret $proxy.clientCAKey) }}
{{- if $proxy.allowedNames }}{{ include "souk.args" (list . (printf "--requestheader-allowed-names=%s" (join "," $proxy.allowedNames))) }}{{ end }}
{{- end }}
{{- include "souk.tls" . }}
{{- end }}

{{- /* souk.tls gives a part the port 8443 and a certificate. Its Secret is mounted as a folder, so that a renewed one is picked up. */}}
{{- define "souk.tls" }}
{{- $secret := .values.tlsSecret | default (printf "%s-tls" .name) }}
{{- $_ := set .ports "https" 8443 }}
{{- $_ := set .mounts "tls" (dict "secret" (dict "secretName" $secret "defaultMode" 288)) }}
{{- include "souk.args" (list . (printf "--tls-cert-file=%s/tls/tls.crt" .dir) (printf "--tls-private-key-file=%s/tls/tls.key" .dir)) }}
{{- if .root.Values.tls.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{- include "souk.meta" . }}
spec:
  secretName: {{ $secret | quote }}
  issuerRef: {{ toJson .root.Values.tls.issuerRef }}
  dnsNames: [{{ .name }}.{{ .root.Release.Namespace }}, {{ .name }}.{{ .root.Release.Namespace }}.svc]
  usages: [server auth]
{{- else if and .root.Values.tls.selfIssued (not .values.tlsSecret) }}
{{- $_ := set . "selfIssued" true }}
{{- end }}
{{- end }}

{{- /* souk.mapping takes root, a path, a part's name, and the backend's own path. */}}
{{- define "souk.mapping" -}}
- path: {{ index . 1 }}
  backend: https://{{ index . 2 }}.{{ (first .).Release.Namespace }}.svc:8443{{ index . 3 }}
  {{- $tls := (first .).Values.tls }}
  backend_server_ca: {{ if and $tls.selfIssued (not $tls.issuerRef) }}/etc/souk/ca.crt{{ else }}/etc/kcp/tls/ca/tls.crt{{ end }}
  proxy_client_cert: /etc/kcp-front-proxy/requestheader-client/tls.crt
  proxy_client_key: /etc/kcp-front-proxy/requestheader-client/tls.key
{{- end }}

{{- /* souk.role takes a part, a namespace, and the rules that the part's account gets there. */}}
{{- define "souk.role" }}
{{- $part := first . }}
{{- $meta := include "souk.meta" (dict "root" $part.root "name" $part.name "namespace" (index . 1)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{- $meta }}
rules:
  {{- toYaml (index . 2) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{- $meta }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $part.name }}}
subjects: [{kind: ServiceAccount, namespace: {{ $part.root.Release.Namespace | quote }}, name: {{ $part.name }}}]
{{- end }}

{{- /* souk.settings takes a part and its module. It lets the part read the module's ConfigMap, and no other. */}}
{{- define "souk.settings" }}
{{- $part := first . }}{{ $name := printf "%s-settings" (last .) }}{{ $namespace := $part.root.Release.Namespace }}
{{- include "souk.args" (list $part (printf "--settings-configmap=%s/%s" $namespace $name)) }}
{{- include "souk.role" (list $part $namespace (list
  (dict "apiGroups" (list "") "resources" (list "configmaps") "resourceNames" (list $name) "verbs" (list "get" "list" "watch")))) }}
{{- end }}

{{- /* souk.namespace takes root and a name. It makes that namespace unless someone else has, and never deletes it. */}}
{{- define "souk.namespace" }}
{{- $root := first . }}{{ $name := last . }}
{{- if ne $name $root.Release.Namespace }}
{{- $found := lookup "v1" "Namespace" "" $name }}
{{- if or (not $found) (eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $found) $root.Release.Name) }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $name | quote }}
  labels: {pod-security.kubernetes.io/enforce: restricted, app.kubernetes.io/part-of: souk}
  annotations: {helm.sh/resource-policy: keep}
{{- end }}
{{- end }}
{{- end }}

{{- /* souk.pluginRights takes a name, and the plugin controller's namespace. It gives what AdminPlugins need in the whole cluster. */}}
{{- define "souk.pluginRights" }}
{{- $name := first . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [get, create]}
  # Each organization's installer, as which its charts are applied.
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [get, create, update]}
  - {apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [souk-installer], verbs: [create]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [get, create, update]}
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [admin, "system:aggregate-to-admin", "system:aggregate-to-edit", "system:aggregate-to-view"]
    verbs: [bind]
  # What confines each organization's namespace.
  - {apiGroups: [""], resources: [resourcequotas, limitranges], verbs: [create]}
  - {apiGroups: [""], resources: [resourcequotas, limitranges], resourceNames: [souk], verbs: [get, update, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], resourceNames: [souk], verbs: [get, update, delete]}
  # Helm's records, to find the releases whose AdminPlugin is gone.
  - {apiGroups: [""], resources: [secrets], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name | quote }}}
subjects: [{kind: ServiceAccount, namespace: {{ last . | quote }}, name: plugin-controller-manager}]
{{- end }}

{{- /* souk.workload is a finished part's account, Deployment, disruption budget, and Service if it has ports. */}}
{{- define "souk.workload" }}
---
apiVersion: v1
kind: ServiceAccount
{{- include "souk.meta" . }}
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
{{- include "souk.meta" . }}
spec:
  replicas: {{ .values.replicas }}
  selector:
    matchLabels:
      {{- include "souk.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "souk.labels" . | fromYaml) .values.podLabels | toYaml | nindent 8 }}
      {{- with .values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ .name }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "souk.selector" . | nindent 14 }}
      {{- range $key, $value := merge (pick .values "nodeSelector" "tolerations" "affinity" "hostAliases" "priorityClassName") (pick .root.Values "imagePullSecrets") }}
      {{- if $value }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      containers:
        - name: main
          {{- if .values.image }}
          image: {{ .values.image | quote }}
          {{- else }}
          image: {{ printf "%s:%s" .root.Values.image.repository (include "souk.tag" .root) | quote }}
          command: [{{ .binary | default .name }}]
          {{- end }}
          imagePullPolicy: {{ .root.Values.image.pullPolicy }}
          args:
            {{- concat .args .values.extraArgs | toYaml | nindent 12 }}
          env:
            - {name: GOMEMLIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}}
          ports:
            {{- range $name, $port := merge (ternary (dict "metrics" .metricsPort) dict (hasKey . "metricsPort")) .ports }}
            - {name: {{ $name }}, containerPort: {{ $port }}}
            {{- end }}
          {{- $alive := .probe | default (printf "httpGet: {path: /healthz, port: %d}" .probePort) }}
          {{- $ready := .probe | default (printf "httpGet: {path: /readyz, port: %d}" .probePort) }}
          startupProbe: { {{- $alive }}, periodSeconds: 2, failureThreshold: 90}
          livenessProbe: { {{- $alive }}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: { {{- $ready }}, timeoutSeconds: 5, periodSeconds: 5}
          {{- if .ports }}
          # It goes on serving until its Service has stopped sending it requests.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          {{- end }}
          resources: {{ toJson .values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
      {{- if .mounts }}
          volumeMounts:
            {{- range $name, $_ := .mounts }}
            - {name: {{ $name }}, mountPath: {{ printf "%s/%s" $.dir $name | quote }}, readOnly: true}
            {{- end }}
      volumes:
        {{- range $name, $source := .mounts }}
        - name: {{ $name }}
          {{- toYaml $source | nindent 10 }}
        {{- end }}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{- include "souk.meta" . }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "souk.selector" . | nindent 6 }}
{{- if .ports }}
---
apiVersion: v1
kind: Service
{{- include "souk.meta" . }}
{{- if .selfIssued }}
    modules.platform-mesh.io/serving-certificate: "true"
{{- end }}
spec:
  selector:
    {{- include "souk.selector" . | nindent 4 }}
  ports:
    {{- range $name, $port := .ports }}
    - {name: {{ $name }}, port: {{ $port }}, targetPort: {{ $name }}}
    {{- end }}
{{- end }}
{{- end }}
