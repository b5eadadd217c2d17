package tenant

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kcp-dev/sdk/apis/core"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// ErrNoMatch says that nothing has the name that the user gave.
var ErrNoMatch = errors.New("no entry or export has this name")

// ambiguous lists what a name could mean. Each candidate is an exact name and its description.
func ambiguous(name string, candidates []string) error {
	return fmt.Errorf("%q is ambiguous; give one of these names:\n  %s", name, strings.Join(candidates, "\n  "))
}

// PathOf returns the workspace that an entry's export is in.
func PathOf(entry *marketplace.MarketplaceEntry) string {
	return entry.Spec.APIExport.Annotations[core.LogicalClusterPathAnnotationKey]
}

// Find returns the entry of a name, or else the only entry of an export of that name.
func Find(entries []marketplace.MarketplaceEntry, name string) (*marketplace.MarketplaceEntry, error) {
	var found *marketplace.MarketplaceEntry
	var candidates []string
	for i := range entries {
		switch entry := &entries[i]; name {
		case entry.Name:
			return entry, nil
		case entry.Spec.APIExport.Name:
			found = entry
			candidates = append(candidates, fmt.Sprintf("%s  (from %s)", entry.Name, PathOf(entry)))
		}
	}
	switch len(candidates) {
	case 0:
		return nil, fmt.Errorf("%q: %w; `souk marketplace list` shows the names", name, ErrNoMatch)
	case 1:
		return found, nil
	default:
		return nil, ambiguous(name, candidates)
	}
}

// Matches reports whether every word occurs in an entry's names, text, tags or kinds, in any case.
func Matches(entry *marketplace.MarketplaceEntry, words []string) bool {
	spec, provider := entry.Spec, entry.Spec.ProviderMetadata.Spec
	fields := slices.Concat(
		[]string{entry.Name, spec.DisplayName, spec.Description, provider.DisplayName, provider.Description, provider.Category},
		spec.Tags, provider.Tags,
	)
	for _, kind := range spec.Kinds {
		fields = append(fields, kind.Kind, kind.Resource+"."+kind.Group)
	}
	text := strings.ToLower(strings.Join(fields, "\n"))
	return !slices.ContainsFunc(strings.Fields(strings.Join(words, " ")), func(word string) bool {
		return !strings.Contains(text, strings.ToLower(word))
	})
}

// Installation is an APIBinding that the marketplace answers for.
type Installation struct {
	*kcpapi.Binding
	// Listed is nil if the export is gone, or no longer offered.
	Listed *marketplace.MarketplaceEntry
}

// Installations returns the bindings that have an entry, were installed from
// one, or have lost their export. Others are the platform's, and none of our business.
func Installations(entries []marketplace.MarketplaceEntry, bindings []*kcpapi.Binding) []Installation {
	var all []Installation
	for _, binding := range bindings {
		i := slices.IndexFunc(entries, func(e marketplace.MarketplaceEntry) bool {
			return binding.RefersTo(&e.Spec.APIExport) || (e.Spec.APIBindingName == binding.Name && binding.StrandedFrom(&e.Spec.APIExport))
		})
		if i >= 0 {
			all = append(all, Installation{binding, &entries[i]})
		} else if Outlasts(binding) {
			all = append(all, Installation{Binding: binding})
		}
	}
	return all
}

// FindInstallation returns the only installation whose entry, export or binding has a name.
func FindInstallation(all []Installation, name string) (Installation, error) {
	matches := slices.DeleteFunc(slices.Clone(all), func(in Installation) bool {
		return !slices.Contains([]string{in.Name, BindingPrefix + in.Name, in.ExportName}, name) &&
			(in.Entry == "" || name != in.Entry) && (in.Listed == nil || name != in.Listed.Name)
	})
	switch len(matches) {
	case 0:
		return Installation{}, fmt.Errorf("%q: %w among what is installed; `souk marketplace list --installed` shows the names", name, ErrNoMatch)
	case 1:
		return matches[0], nil
	}
	var candidates []string
	for _, in := range matches {
		candidates = append(candidates, fmt.Sprintf("%s  (%s)", BindingPrefix+in.Name, in.describe()))
	}
	return Installation{}, ambiguous(name, candidates)
}

// BindingPrefix before a name says that it is an APIBinding's, as in kubectl.
const BindingPrefix = "apibinding/"

func (in Installation) describe() string {
	if in.Listed == nil {
		return "binds " + in.ExportName + ", which has no entry"
	}
	return "entry " + in.Listed.Name + " from " + PathOf(in.Listed)
}
