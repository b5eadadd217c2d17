package tenant

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Choices are where a user departs from the usual answer to an entry's claims. That is to accept each claim as asked,
// but to widen none that the workspace has rejected or narrowed, and none of a suspended provider's. A claim is named by its resource, as in secrets or widgets.example.com.
type Choices struct {
	// Decline must be optional claims. Accept are granted as asked, whatever the workspace has chosen before.
	Decline, Accept []string
	// Narrow grants a claim only for those of its objects that also match a selector.
	Narrow map[string]*metav1.LabelSelector
}

// ParseSelector reads one as kubectl's --selector has it.
func ParseSelector(text string) (*metav1.LabelSelector, error) {
	selector, err := metav1.ParseToLabelSelector(text)
	if err != nil || strings.TrimSpace(text) == "" {
		return nil, fmt.Errorf("%q is no label selector; use KEY=VALUE, KEY in (A,B), KEY notin (A,B), KEY or !KEY, with commas between several", text)
	}
	return selector, nil
}

// CanNarrow reports whether kcp limits a claim by labels.
func (c *Client) CanNarrow() bool { return c.version != kcpapi.V1alpha1 }

func (c Choices) named() []string {
	return slices.Concat(c.Decline, c.Accept, slices.Sorted(maps.Keys(c.Narrow)))
}

func (c Choices) isZero() bool { return len(c.named()) == 0 }

// answers returns those that differ from what the workspace has. The statuses start with those of the claims, in their order.
func (c Choices) answers(version kcpapi.Version, spec *marketplace.MarketplaceEntrySpec, statuses []marketplace.ClaimStatus, installed bool) (answers []kcpapi.Answer, _ error) {
	claims := spec.APIExport.Spec.PermissionClaims
	if err := c.check(version, statuses[:len(claims)]); err != nil {
		return nil, err
	}
	for i, claim := range claims {
		name, now := claim.GroupResource().String(), statuses[i]
		answer, changes := kcpapi.Answer{PermissionClaim: claim}, !installed || now.Open
		switch {
		case slices.Contains(c.Decline, name):
			answer.Rejected, changes = true, changes || now.Granted != nil || !now.Withheld
		case c.Narrow[name] != nil && installed && spec.Suspension != "":
			if now.Granted == nil {
				return nil, fmt.Errorf("--narrow: the provider is suspended, and has no access to %s that could be narrowed", name)
			}
			claim.Verbs = now.Granted.Verbs
			answer, changes = narrowedTo(claim, both(now.Granted.Selector, c.Narrow[name])), true
		case c.Narrow[name] != nil:
			answer = narrowedTo(claim, both(claim.Labels(), c.Narrow[name]))
			changes = changes || now.Granted == nil || !equality.Semantic.DeepEqual(now.Granted.Selector, answer.Labels())
		case slices.Contains(c.Accept, name):
			changes = changes || now.Withheld
		case installed && spec.Suspension != "":
			changes = false
		case now.Withheld && now.Granted != nil:
			answer = narrowedTo(claim, now.Granted.Selector)
		case now.Withheld:
			changes = false
		}
		if changes {
			answers = append(answers, answer)
		}
	}
	return answers, nil
}

func (c Choices) check(version kcpapi.Version, claims []marketplace.ClaimStatus) error {
	var resources []string
	for _, claim := range claims {
		name := claim.GroupResource().String()
		resources = append(resources, name)
		if slices.Contains(c.Decline, name) && !claim.Optional {
			return fmt.Errorf("--decline: the provider requires the claim on %s. Once the entry is installed, `souk marketplace revoke` takes back any claim", name)
		}
	}
	for _, name := range c.named() {
		switch {
		case len(resources) == 0:
			return fmt.Errorf("the provider has no claim on %q, nor on anything else", name)
		case !slices.Contains(resources, name):
			return fmt.Errorf("the provider has no claim on %q; its claims are on %s", name, strings.Join(resources, ", "))
		case slices.Contains(c.Decline, name) && c.Narrow[name] != nil, slices.Contains(c.Accept, name) && (slices.Contains(c.Decline, name) || c.Narrow[name] != nil):
			return fmt.Errorf("%s is named by more than one of --accept, --decline and --narrow; choose one", name)
		case c.Narrow[name] != nil && strings.HasSuffix(name, ".authorization.k8s.io") && !strings.HasSuffix(name, ".rbac.authorization.k8s.io"):
			return fmt.Errorf("--narrow: %s are not stored, so no label can limit the claim on them", name)
		}
	}
	if len(c.Narrow) > 0 && version == kcpapi.V1alpha1 {
		return errors.New("--narrow: this kcp does not limit a claim by labels, so the provider would get all objects; it takes kcp v0.32")
	}
	return nil
}

func narrowedTo(claim marketplace.PermissionClaim, selector *metav1.LabelSelector) kcpapi.Answer {
	claim.All, claim.DefaultSelector = false, &marketplace.ClaimSelector{LabelSelector: *selector}
	return kcpapi.Answer{PermissionClaim: claim, OwnSelector: true}
}

// both returns a selector for the objects that two match. The first may be nil.
func both(asked, own *metav1.LabelSelector) *metav1.LabelSelector {
	all := own.DeepCopy()
	if asked == nil {
		return all
	}
	all.MatchExpressions = append(all.MatchExpressions, asked.MatchExpressions...)
	for _, key := range slices.Sorted(maps.Keys(asked.MatchLabels)) {
		if value, taken := all.MatchLabels[key]; !taken {
			metav1.AddLabelToSelector(all, key, asked.MatchLabels[key])
		} else if value != asked.MatchLabels[key] {
			all.MatchExpressions = append(all.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{asked.MatchLabels[key]}})
		}
	}
	return all
}
