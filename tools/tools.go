// Package tools pins the programs that Souk builds or runs but does not link.
// Each has a module file of its own, for use with "go -modfile".
package tools

import _ "embed"

// The module file and checksums of the kcp that the local stack builds.
var (
	//go:embed kcp.mod
	KCPMod []byte
	//go:embed kcp.sum
	KCPSum []byte
)
