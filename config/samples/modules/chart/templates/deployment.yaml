apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app.kubernetes.io/instance: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app.kubernetes.io/instance: {{ .Release.Name }}}
    spec:
      containers:
        - name: operator
          image: {{ .Values.image | quote }}
          volumeMounts:
            - {name: settings, mountPath: /etc/settings}
            - {name: kubeconfigs, mountPath: /etc/kubeconfigs}
      volumes:
        # There is no ConfigMap while nothing is set.
        - name: settings
          configMap: {name: trustyai-dsc-config, optional: true}
        - name: kubeconfigs
          secret: {secretName: {{ .Release.Name }}-kubeconfigs}
