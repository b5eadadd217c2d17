# kcp calls these for every workspace that binds the export. While they do not answer, no Terminal can be created.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: terminal.platform-mesh.io
webhooks:
  - name: creator.terminal.platform-mesh.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig: {url: /mutate}
    rules:
      - {apiGroups: [terminal.platform-mesh.io], apiVersions: ["*"], resources: [terminals], operations: [CREATE]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: terminal.platform-mesh.io
webhooks:
  - name: creator.terminal.platform-mesh.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig: {url: /validate}
    rules:
      - {apiGroups: [terminal.platform-mesh.io], apiVersions: ["*"], resources: [terminals], operations: [CREATE]}
