package v1alpha1

import (
	_ "embed" // for LuigiSchema
)

// The limits on content.
const (
	// MaxContentSize is in bytes. It also holds after decompression, and once YAML's aliases are expanded.
	MaxContentSize = 512 << 10
	// MaxContentDepth is how many objects and arrays may hold one another.
	MaxContentDepth = 64
)

// LuigiSchema is the JSON Schema of content. It allows unknown keys.
//
//go:embed luigi.schema.json
var LuigiSchema string
