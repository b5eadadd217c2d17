# kcp calls these for every workspace that binds the export. While they do not answer, no Terminal can be created.
{{- range $kind, $path := .Webhooks }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: terminal.platform-mesh.io
webhooks:
  - name: creator.terminal.platform-mesh.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      url: {{ quote (print $.URL $path) }}
      caBundle: {{ quote $.CABundle }}
    rules:
      - {apiGroups: [terminal.platform-mesh.io], apiVersions: ["*"], resources: [terminals], operations: [CREATE]}
{{- end }}
