# module-controller-manager applies these as it starts. They may fail, as it checks every object again anyway.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: modules.platform-mesh.io
webhooks:
  - name: migrate.modules.platform-mesh.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    clientConfig: {url: /mutate}
    rules:
      - {apiGroups: [modules.platform-mesh.io], apiVersions: ["*"], resources: [modulesettings], operations: [CREATE, UPDATE]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: modules.platform-mesh.io
webhooks:
  - name: check.modules.platform-mesh.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    clientConfig: {url: /validate}
    rules:
      - {apiGroups: [modules.platform-mesh.io], apiVersions: ["*"], resources: [moduledefinitions, modulesettings], operations: [CREATE, UPDATE, DELETE]}
