#!/usr/bin/env bash
# Usage: dist.sh VERSION DIR OS/ARCH...
# Builds an archive for each platform, the charts' archives, and their checksums.
set -euo pipefail
cd "$(dirname "$0")/.."
version=$1 out=$2
shift 2
if [[ ! $version =~ ^[A-Za-z0-9][A-Za-z0-9._-]*$ ]]; then
  echo "VERSION: '$version' cannot be an image's tag; use one such as v1.2.3" >&2
  exit 1
fi

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$out"
archives=()

# pack ARCHIVE FOLDER gives the same bytes for the same files. It takes GNU tar.
pack() {
  tar --create --directory "$stage" --sort=name --mtime=2000-01-01Z --owner=0 --group=0 --numeric-owner --mode=go=rX "$2" | gzip -n "-${GZIP_LEVEL:-6}" >"$out/$1"
  archives+=("$1")
}

# Helm takes only a semantic version.
chart_version=${version#v}
[[ $chart_version =~ ^[0-9]+\.[0-9]+\.[0-9]+(-.+)?$ ]] || chart_version=0.0.0-g${version//[._]/-}
cp -RL config/charts "$stage/charts"
for chart in souk-core souk-ui souk-lookup souk-plugins; do
  sed -e "s/^version:.*/version: $chart_version/" -e "s/^appVersion:.*/appVersion: \"$version\"/" -e '/^#/d' "config/charts/$chart/Chart.yaml" >"$stage/charts/$chart/Chart.yaml"
  cp -r "$stage/charts/$chart" "$stage/$chart"
  pack "$chart-$chart_version.tgz" "$chart"
done

for platform in "$@"; do
  name=souk-$version-${platform/\//-}
  echo "Building $name" >&2
  # The folder is kept, so that only what has changed is linked again.
  built=bin/release/${platform/\//-}
  GOOS=${platform%/*} GOARCH=${platform#*/} make --no-print-directory --silent release-build VERSION="$version" OUT="$built"
  mkdir -p "$stage/$name/bin" "$stage/$name/config"
  for command in cmd/* kubectl-souk kubectl_complete-souk; do
    cp -P "$built/${command#cmd/}" "$stage/$name/bin"
  done
  cp -r config/samples "$stage/charts" "$stage/$name/config"
  cp -r README.md CHANGELOG.md LICENSE docs "$stage/$name"
  pack "$name.tar.gz" "$name"
done

cd "$out"
sha256sum "${archives[@]}" >"souk-$version-checksums.txt"
echo "Wrote ${archives[*]} and souk-$version-checksums.txt to $out" >&2
