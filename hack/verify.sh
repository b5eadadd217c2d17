#!/usr/bin/env bash
# Fails if regenerating or tidying would change anything.
set -euo pipefail
cd "$(dirname "$0")/.."

generated=(apis config/kcp config/charts docs/*-reference.md)
before=$(mktemp -d)
trap 'rm -rf "$before"' EXIT
tar -cf - "${generated[@]}" | tar -xf - -C "$before"

hack/generate.sh
for path in "${generated[@]}"; do
  diff -ru "$before/$path" "$path" || { echo "$path was out of date, and is now regenerated. Commit it." >&2; exit 1; }
done
go mod tidy -diff
