package marketplace

import (
	"fmt"
	"slices"
	"strings"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/example"
	"github.com/souk-project/souk/internal/kit/status"
)

// checkExamples sets the condition ExamplesValid. It reads schemas only when those or the Offering have changed.
func checkExamples(facts catalog.OfferingReport, read schemaReader, next *marketplace.OfferingStatus) error {
	verdict, err := judgeExamples(facts, read)
	if err != nil {
		verdict = status.Unknown(marketplace.ReasonSchemaNotFound, "The schemas could not be read from kcp. The controller will retry.")
	}
	verdict.Set(&next.Conditions, marketplace.ConditionExamplesValid, facts.Offering.Generation)
	return err
}

func judgeExamples(facts catalog.OfferingReport, read schemaReader) (status.Verdict, error) {
	offering := facts.Offering
	last := meta.FindStatusCondition(offering.Status.Conditions, marketplace.ConditionExamplesValid)
	switch {
	case len(offering.Spec.Examples) == 0:
		return status.True(marketplace.ReasonValid, "The Offering has no examples."), nil
	case !hasSchemas(facts):
		return noSchemas, nil
	case last != nil && last.Status != metav1.ConditionUnknown && last.ObservedGeneration == offering.Generation && slices.Equal(lastRelease(offering).Schemas, referencesTo(facts.Schemas)):
		return status.Of(last), nil
	}

	schemas := func(kind schema.GroupKind) (*apisv1alpha1.APIResourceSchema, error) {
		for _, s := range facts.Schemas {
			if s.Group == kind.Group && s.Kind == kind.Kind {
				return read(s.SchemaReference)
			}
		}
		return nil, nil
	}
	var faults []string
	for i, e := range offering.Spec.Examples {
		problems, err := example.Check(e, schemas)
		if err != nil {
			return status.Verdict{}, err
		}
		if len(problems) > 0 {
			faults = append(faults, fmt.Sprintf("spec.examples[%d].object: %s", i, status.Some(problems)))
		}
	}
	if len(faults) > 0 {
		return status.False(marketplace.ReasonInvalidExample, "Tenants are shown no example until you correct these: %s.", strings.Join(faults, "; ")), nil
	}
	return status.True(marketplace.ReasonValid, "Every example fits its schema."), nil
}
