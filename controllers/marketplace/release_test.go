package marketplace

import (
	"errors"
	"strings"
	"testing"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
)

// readLetters gives a schema that has a field for each letter of its name. One with an x is deleted, and one with a z cannot be read.
func readLetters(ref marketplace.SchemaReference) (*apisv1alpha1.APIResourceSchema, error) {
	switch {
	case strings.Contains(ref.Name, "x"):
		return nil, feed.ErrNoSchema
	case strings.Contains(ref.Name, "z"):
		return nil, errors.New("kcp is down")
	}
	props := &apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{}}
	for _, letter := range ref.Name {
		props.Properties[string(letter)] = apiextensionsv1.JSONSchemaProps{Type: "string"}
	}
	s := &apisv1alpha1.APIResourceSchema{Spec: apisv1alpha1.APIResourceSchemaSpec{Versions: []apisv1alpha1.APIResourceVersion{{Name: "v1", Served: true, Storage: true}}}}
	return s, s.Spec.Versions[0].SetSchema(props)
}

func TestTheConditionFollowsASeriesOfReleases(t *testing.T) {
	// A ? is a release whose schema is missing, and a / one of another export.
	for releases, want := range map[string]string{
		"a ab abc":  marketplace.ReasonCompatible,
		"ab a":      marketplace.ReasonBreakingChange,
		"ab a ac":   marketplace.ReasonBreakingChange,
		"ab a ab":   marketplace.ReasonCompatible,
		"ab ac ab":  marketplace.ReasonBreakingChange,
		"ab ac abc": marketplace.ReasonCompatible,
		"ab ? a":    marketplace.ReasonBreakingChange,
		"ab a ?":    marketplace.ReasonBreakingChange,
		"ab ?":      marketplace.ReasonSchemaNotFound,
		"ax a":      marketplace.ReasonNotCompared,
		"ab z a":    marketplace.ReasonBreakingChange,
		"ab /a":     marketplace.ReasonCompatible,
	} {
		offering := &marketplace.Offering{}
		for release := range strings.FieldsSeq(releases) {
			if name, moved := strings.CutPrefix(release, "/"); moved {
				release, offering.Spec.APIExportName = name, "other"
			}
			facts := catalog.OfferingReport{Offering: offering, Export: &marketplace.APIExport{}}
			facts.Schemas = []*catalog.Schema{{SchemaReference: marketplace.SchemaReference{Name: release, UID: types.UID(release)}}}
			if release == "?" {
				facts.Schemas, facts.MissingSchemas = nil, []string{release}
			}
			// The second look must change nothing.
			for range 2 {
				next := offering.Status.DeepCopy()
				if err := checkRelease(facts, readLetters, next); (err != nil) != (release == "z") {
					t.Fatalf("%s: at %s: %v", releases, release, err)
				}
				offering.Status = *next
			}
		}
		if got := meta.FindStatusCondition(offering.Status.Conditions, marketplace.ConditionCompatible); got.Reason != want {
			t.Errorf("%s: got %s (%s), want %s", releases, got.Reason, got.Message, want)
		}
	}
}
