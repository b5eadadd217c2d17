package marketplace

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/core/audience"
)

func TestATenantConfigPointsAtItsMistake(t *testing.T) {
	names := func(field, names string) string { return field + ": {nameSelector: {matchNames: [" + names + "]}}, " }
	acme, shop := names("workspaces", "'root:acme'"), names("providers", "'root:shop'")
	for name, tc := range map[string]struct {
		spec         string
		used, remote bool
		want, text   string
	}{
		"sound":                 {spec: acme + shop, want: "True Accepted", text: "This TenantConfig is in force."},
		"children to come":      {spec: names("workspaces", "'root:acme', 'root:acme:*'") + shop, want: "True Accepted"},
		"a mistyped path":       {spec: names("workspaces", "'root:acme', 'root:acne'") + shop, want: "False UnmatchedWorkspace", text: "matchNames[1] (root:acne)"},
		"a mistyped parent":     {spec: names("workspaces", "'root:acne:*'") + shop, want: "False UnmatchedWorkspace", text: "root:acne:*"},
		"perhaps elsewhere":     {spec: names("workspaces", "'root:far'") + shop, remote: true, want: "True UnmatchedName", text: "root:far"},
		"a mistyped provider":   {spec: acme + names("providers", "'root:ship'"), want: "True UnmatchedName", text: "spec.providers.nameSelector.matchNames[0]"},
		"a misspelt field":      {spec: names("workspace", "'root:acme'") + shop, want: "False UnknownField", text: "spec.workspace,"},
		"a misspelt inner one":  {spec: acme + "providers: {nameSelector: {matchNames: ['*']}, lableSelector: {}}", want: "False UnknownField", text: "spec.providers.lableSelector"},
		"for nobody":            {spec: shop, want: "False NoWorkspaces"},
		"for the lookup's sake": {spec: shop, used: true, want: "True Accepted", text: "lookup service only"},
	} {
		applied, err := yaml.YAMLToJSON([]byte("spec: {" + tc.spec + "}"))
		config := &lookup.TenantConfig{}
		if err != nil || yaml.Unmarshal(applied, config) != nil {
			t.Fatal(name, err)
		}
		metav1.SetMetaDataAnnotation(&config.ObjectMeta, corev1.LastAppliedConfigAnnotation, string(applied))
		facts := tenantFacts{dropped: audience.DroppedFields(config), workspaces: []string{"root:acme"}, providers: []string{"root:shop"}, used: tc.used, remote: tc.remote}
		var conditions []metav1.Condition
		verdictOn(audience.Compile(config), facts).Set(&conditions, lookup.ConditionReady, 1)
		if got := conditions[0]; string(got.Status)+" "+got.Reason != tc.want || !strings.Contains(got.Message, tc.text) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
