package navigation

import (
	"cmp"
	"fmt"
	"slices"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/document"
	"github.com/souk-project/souk/internal/kit/spelling"
)

// misspeltEntityLabel is found in Platform Mesh's documents.
const misspeltEntityLabel = "ui.platform-mesh.ui/entity"

// olderEntityLabel is from Platform Mesh's predecessor, and public providers still have it. It calls every account "account".
const olderEntityLabel = "portal.openmfp.org/entity"

// Entities are the values of the entity label.
type Entities struct {
	Organization, Account string
}

// DefaultEntities are those that Platform Mesh's manifests use.
var DefaultEntities = Entities{Organization: ui.EntityOrganization, Account: ui.EntityAccount}

// Both returns the two values.
func (e Entities) Both() []string { return []string{e.Organization, e.Account} }

// of returns the entity that an object's labels name, if any.
func (e Entities) of(labels map[string]string) (entity string, named bool) {
	if entity, named = labels[ui.EntityLabel]; named {
		return entity, true
	}
	entity, named = labels[olderEntityLabel]
	return cmp.Or(map[string]string{"main": e.Organization, "account": e.Account}[entity], entity), named
}

// Place is what is known of the workspace that holds an object.
type Place struct {
	Platform bool
	// Exports are the sorted names of its APIExports, if KnowsExports is set.
	Exports      []string
	KnowsExports bool
}

// Unserved says why no other workspace would get an object whose labels or place suggest that some should.
func (e Entities) Unserved(labels map[string]string, place Place) []string {
	var reasons []string
	export, forExport := labels[ui.ContentForLabel]
	entity, hasEntity := e.of(labels)
	advice := fmt.Sprintf("set it to %s for organizations, or %s for accounts", e.Organization, e.Account)
	switch _, misspelt := labels[misspeltEntityLabel]; {
	case !forExport && !place.Platform, forExport && labels[ui.ConsumerLabel] != "", entity == e.Organization, entity == e.Account:
	case hasEntity:
		reasons = append(reasons, fmt.Sprintf("no tenant gets this, as the label %s is %s; %s", ui.EntityLabel, document.Quote(entity), advice))
	case misspelt:
		reasons = append(reasons, fmt.Sprintf("no tenant gets this, as the label %s must be spelt %s", misspeltEntityLabel, ui.EntityLabel))
	default:
		reasons = append(reasons, fmt.Sprintf("no tenant gets this, as the label %s is missing; %s", ui.EntityLabel, advice))
	}
	if forExport && !place.Platform && place.KnowsExports && !slices.Contains(place.Exports, export) {
		reasons = append(reasons, fmt.Sprintf("no tenant gets this, as this workspace has no APIExport %s; on a ContentConfiguration, the label %s names the export and not the ProviderMetadata%s",
			document.Quote(export), ui.ContentForLabel, spelling.Suggest(export, place.Exports)))
	}
	return reasons
}
