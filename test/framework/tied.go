package framework

import (
	"errors"
	"os"
	"path/filepath"
)

// tiedScript becomes a program, and leaves a watcher that kills it once its parent is gone.
const tiedScript = `#!/bin/sh
(
	while kill -0 "$PPID"; do
		kill -0 $$ || exit
		sleep 1
	done
	kill -9 $$
) </dev/null >/dev/null 2>&1 &
exec "$0.real" "$@"
`

// Tied writes a script into dir that runs a program for no longer than the script's parent lives.
// envtest starts its servers in process groups of their own, so they would outlast a killed test.
func Tied(dir, program string) (script string, err error) {
	script = filepath.Join(dir, filepath.Base(program))
	return script, errors.Join(os.Symlink(program, script+".real"), os.WriteFile(script, []byte(tiedScript), 0o700)) //nolint:gosec // It must be executable.
}
