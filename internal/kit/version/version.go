// Package version says which build of Souk this is.
package version

import (
	"runtime/debug"
	"strings"
)

// version is set by the Makefile.
var version string

// String returns the version that the build recorded, or "devel". It is fit for an image's tag.
func String() string {
	if version != "" {
		return version
	}
	info, _ := debug.ReadBuildInfo()
	return of(info)
}

func of(info *debug.BuildInfo) string {
	if info == nil {
		return "devel"
	} else if module := info.Main.Version; module != "" && module != "(devel)" {
		return strings.ReplaceAll(module, "+", "-")
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	switch commit := settings["vcs.revision"]; {
	case commit == "":
		return "devel"
	case settings["vcs.modified"] == "true":
		return commit[:min(len(commit), 7)] + "-dirty"
	default:
		return commit[:min(len(commit), 7)]
	}
}
