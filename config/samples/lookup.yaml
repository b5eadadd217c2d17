# For the platform workspace. The tenant acme is shown only the provider of databases and the platform's own modules.
apiVersion: lookup.platform-mesh.io/v1alpha1
kind: TenantConfig
metadata: {namespace: souk-config, name: acme}
spec:
  workspaces:
    nameSelector:
      matchNames: ["root:orgs:acme", "root:orgs:acme:*"]
  providers:
    nameSelector:
      matchNames: ["root:providers:databases", "root:platform-mesh-system:*"]
---
# An outside portal's login. It works once the Secret shop has a password.
apiVersion: lookup.platform-mesh.io/v1alpha1
kind: ClientConfig
metadata: {namespace: souk-config, name: shop}
spec:
  client:
    passwordSecretRef: {name: shop}
  roles: [tenant]
  tenants: [acme]
  user: shop@example.com
