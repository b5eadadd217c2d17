// Package version says which build of Souk this is.
package version

import "runtime/debug"

// version is set by the Makefile.
var version string

// String returns the version that the build recorded, or "devel".
func String() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
