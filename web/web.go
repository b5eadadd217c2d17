// Package web holds what the build of the front end left in dist.
package web

import (
	"embed"
	"errors"
	"io/fs"
)

//go:embed all:dist
var dist embed.FS

// ErrNotBuilt says that the binary has no front end.
var ErrNotBuilt = errors.New("this build has no portal, as its pages take Node.js 20.19 or later, and npm; install them, and run `make build` in a clone")

// Portal returns the portal's index.html and its folder assets.
func Portal() (fs.FS, error) { return folder("dist/portal") }

// Samples returns the sample providers' pages.
func Samples() (fs.FS, error) { return folder("dist/samples") }

func folder(name string) (fs.FS, error) {
	if _, err := fs.Stat(dist, name); err != nil {
		return nil, ErrNotBuilt
	}
	return fs.Sub(dist, name)
}
