package compat

import (
	"crypto/sha256"
	"fmt"
	"slices"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

// Token is the value of an Offering's acceptedRelease for the step from some schemas to those of some names.
// It covers both ends, so that one which stays in a manifest accepts no later break.
func Token(from []marketplace.SchemaReference, to []string) string {
	parts := slices.Clone(to)
	for _, ref := range from {
		parts = append(parts, ref.Name+"/"+string(ref.UID))
	}
	slices.Sort(parts)
	// The letter keeps YAML from taking it for a number.
	return fmt.Sprintf("r%.6x", sha256.Sum256(fmt.Append(nil, parts)))
}
