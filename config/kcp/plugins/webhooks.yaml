# kcp calls these for every workspace that binds the export. The controller enforces the same rules.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: plugins.platform-mesh.io
webhooks:
  # It fails closed, or a secret option's value could be stored as plain text.
  - name: rules.plugins.platform-mesh.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig: {url: /validate}
    rules:
      - apiGroups: [plugins.platform-mesh.io]
        apiVersions: ["*"]
        resources: [adminplugindefinitions, adminplugins, plugindefinitions, pluginpresets, plugins]
        operations: [CREATE, UPDATE]
  # A finalizer backs this one.
  - name: in-use.plugins.platform-mesh.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    clientConfig: {url: /validate}
    rules:
      - {apiGroups: [plugins.platform-mesh.io], apiVersions: ["*"], resources: [adminplugindefinitions, plugindefinitions], operations: [DELETE]}
