#!/usr/bin/env bash
# Usage: record-release.sh CHECKOUT
# Renews the records that hold later commits to a release's promises. CHECKOUT is the release, after "make build".
set -euo pipefail
release=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."
go test ./test/released -record "$release"

dir=$(mktemp -d)
"$release/bin/souk" up --dir "$dir" --enable terminal,lookup,plugins >/dev/null &
stack=$!
trap 'kill "$stack"; wait; rm -rf "$dir"' EXIT
until [[ -e $dir/env ]]; do
  kill -0 "$stack"
  sleep 1
done
source "$dir/env"
go build -o "$dir/" ./hack/kubectl ./test/record

# The stack gets an object of every kind. No Cluster has its Secret, and there is no runtime cluster, so no chart is fetched.
platform=("$dir/kubectl" --server "$KCP_URL/clusters/root:platform-mesh-system")
acme=("$dir/kubectl" --context acme)
samples=$release/config/samples
"$dir/kubectl" --context provider apply -f "$samples/offering.yaml"
"$dir/kubectl" --context provider wait --for=condition=Ready offering/queues
"${platform[@]}" apply -f "$samples/plugins/approved.yaml"
"$release/bin/souk" modules set terminal limits.perUser=3
for export in queues.example.com terminal.platform-mesh.io plugins.platform-mesh.io; do
  "$release/bin/souk" --context acme marketplace install "$export" --yes
done
"${acme[@]}" apply -f "$samples/plugins/central.yaml" -f "$samples/plugins/remote.yaml"
"${acme[@]}" create -f - <<<'{"apiVersion": "terminal.platform-mesh.io/v1alpha1", "kind": "Terminal", "metadata": {"name": "shell"}}'
"${platform[@]}" apply --namespace souk-config -f - <<'YAML'
apiVersion: lookup.platform-mesh.io/v1alpha1
kind: ClusterConfig
metadata: {name: local}
spec: {labels: [{name: environment, value: production}]}
---
apiVersion: lookup.platform-mesh.io/v1alpha1
kind: TenantConfig
metadata: {name: globex}
spec:
  workspaces: {nameSelector: {matchNames: ["root:orgs:globex"]}}
  providers: {nameSelector: {matchNames: ["root:providers:databases"]}}
---
apiVersion: lookup.platform-mesh.io/v1alpha1
kind: ClientConfig
metadata: {name: shop}
spec: {client: {password: only-for-the-record}, roles: [tenant], tenants: [globex]}
YAML
"${platform[@]}" wait --namespace souk-config --for=condition=Ready clusterconfig/local tenantconfig/globex clientconfig/shop
"${acme[@]}" wait --for=condition=Ready --timeout=2m terminal/shell
"${acme[@]}" wait --for=condition=Ready=false --all adminplugins,plugins,pluginpresets,clusters.plugins.platform-mesh.io

"$dir/record" "$dir" | gzip -n >test/e2e/testdata/release.json.gz
