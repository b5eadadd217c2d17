#!/usr/bin/env bash
# Usage: web.sh build|test|lint
# Runs a script of the front end. Only the portal needs Node.js, so build and test say what they leave out, and pass.
set -euo pipefail
cd "$(dirname "$0")/../web"
task=$1

# without REASON
without() {
  if [[ $task == lint || -n ${SOUK_NO_SKIP:-} ]]; then
    echo "The front end cannot be checked: $1." >&2
    exit 1
  elif [[ $task == test ]]; then
    echo "Skipping the front end's tests: $1." >&2
  elif [[ -d dist/portal ]]; then
    echo "Keeping the portal's pages as they were built: $1." >&2
  else
    echo "Building without the portal: $1." >&2
  fi
  exit 0
}

if ! command -v npm >/dev/null || ! node -e 'const [a, b] = process.versions.node.split(".").map(Number); process.exit(a > 20 || a === 20 && b >= 19 ? 0 : 1)' 2>/dev/null; then
  without "it takes Node.js 20.19 or later, and npm"
fi
if ! cmp -s package-lock.json node_modules/.installed; then
  npm ci --ignore-scripts --no-audit --no-fund --loglevel=error || without "npm could not install its packages"
  cp package-lock.json node_modules/.installed
fi
npm run --silent "$task"

if [[ $task == test && -z ${SOUK_BROWSER:-} ]] && ! command -v chromium chromium-browser google-chrome >/dev/null; then
  echo "The portal's browser tests will be skipped: there is no chromium or google-chrome in PATH, and SOUK_BROWSER names no other." >&2
fi
