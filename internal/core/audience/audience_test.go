package audience_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/core/audience"
)

func compile(t *testing.T, spec string) *audience.Tenant {
	t.Helper()
	config := &lookup.TenantConfig{}
	if err := yaml.UnmarshalStrict([]byte(spec), &config.Spec); err != nil {
		t.Fatal(err)
	}
	return audience.Compile(config)
}

func TestWhatCannotBeUnderstoodShowsNothingAndKeepsItsWorkspaces(t *testing.T) {
	const own = "workspaces: {nameSelector: {matchNames: ['root:a']}}\n"
	for spec, field := range map[string]string{
		"workspaces: {nameSelector: {matchNames: ['root:*'], excludeNames: ['root:a']}}": "spec.workspaces.nameSelector.excludeNames",
		own + "providers: {}":                                                                           "spec.providers",
		own + "providers: {labelSelector: {}}":                                                          "spec.providers.labelSelector",
		own + "clusters: {labelSelector: {matchLabels: {'a b': c}}}":                                    "spec.clusters.labelSelector.matchLabels",
		own + "providers: {labelSelector: {matchExpressions: [{key: a, operator: Near}]}}":              "matchExpressions[0].operator",
		own + "providers: {labelSelector: {matchExpressions: [{key: a, operator: NotIn}]}}":             "matchExpressions[0].values",
		own + "providers: {nameSelector: {matchNames: ['*', '[a-z]']}}":                                 "matchNames[1]",
		"providers: {nameSelector: {matchNames: ['*']}}\nworkspaces: {nameSelector: {matchNames: [A]}}": "spec.workspaces",
	} {
		tenant := compile(t, spec)
		a := audience.NewRules(audience.ClustersOf(nil), []*audience.Tenant{tenant}).Of(logicalcluster.NewPath("root:a"))
		if tenant.Err == nil || !strings.Contains(tenant.Err.Error(), field) || a.Sees(audience.Subject{Name: "root:p"}) || len(a.Tenants) != 1 {
			t.Errorf("%s: %v, %+v", spec, tenant.Err, a)
		}
	}
}

func TestTheOldestConfigWithoutCredentialsIsTheLocalCluster(t *testing.T) {
	config := func(name string, age int64, remote bool) *lookup.ClusterConfig {
		c := &lookup.ClusterConfig{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.Unix(-age, 0)}}
		if remote {
			c.Spec.Credentials = &lookup.ClusterCredentials{}
		}
		return c
	}
	for want, configs := range map[string][]*lookup.ClusterConfig{
		"local [local] []":      nil,
		"local [local] [local]": {config("local", 1, true)},
		"old [local old] [new]": {config("new", 1, false), config("local", 3, true), config("old", 2, false)},
	} {
		c := audience.ClustersOf(configs)
		var names []string
		for _, cluster := range c.All {
			names = append(names, cluster.Name)
		}
		if got := fmt.Sprintf("%s %v %v", c.Local.Name, names, slices.Sorted(maps.Keys(c.Duplicates))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// dice makes selectors and subjects from so few letters that they often meet.
type dice struct{ *rand.Rand }

func (d dice) text(letters string) string {
	var text []byte
	for range 1 + d.IntN(4) {
		text = append(text, letters[d.IntN(len(letters))])
	}
	return string(text)
}

func (d dice) word() string { return []string{"x", "y"}[d.IntN(2)] }

func (d dice) labels() map[string]string {
	labels := map[string]string{}
	for range d.IntN(3) {
		labels[d.word()] = d.word()
	}
	return labels
}

func (d dice) names() (names lookup.NameSelector) {
	for range d.IntN(3) {
		names.MatchNames = append(names.MatchNames, lookup.NamePattern(d.text("ab:.**?")))
	}
	return names
}

func (d dice) selector() *lookup.Selector {
	parts := d.IntN(4)
	if parts == 0 {
		return nil
	}
	s := &lookup.Selector{}
	if parts&1 != 0 {
		s.NameSelector = new(d.names())
	}
	if parts&2 != 0 {
		r := lookup.LabelRequirement{Key: d.word(), Operator: []metav1.LabelSelectorOperator{"In", "NotIn", "Exists", "DoesNotExist"}[d.IntN(4)]}
		if strings.HasSuffix(string(r.Operator), "In") {
			r.Values = []string{d.word(), d.word()}
		}
		s.LabelSelector = &lookup.LabelSelector{MatchLabels: d.labels(), MatchExpressions: []lookup.LabelRequirement{r}}
	}
	return s
}

// The model restates the rules with regular expressions and loops, and shares no code with the package.

func modelNames(s lookup.NameSelector, name string) bool {
	return slices.ContainsFunc(s.MatchNames, func(pattern lookup.NamePattern) bool {
		return regexp.MustCompile("^" + strings.NewReplacer(".", `\.`, "*", ".*", "?", ".").Replace(string(pattern)) + "$").MatchString(name)
	})
}

func modelSelector(s *lookup.Selector, subject audience.Subject) bool {
	if s == nil {
		return true
	}
	holds := s.NameSelector == nil || modelNames(*s.NameSelector, subject.Name)
	if s.LabelSelector == nil {
		return holds
	}
	for key, value := range s.LabelSelector.MatchLabels {
		holds = holds && subject.Labels[key] == value
	}
	for _, r := range s.LabelSelector.MatchExpressions {
		value, has := subject.Labels[r.Key]
		in := has && slices.Contains(r.Values, value)
		holds = holds && map[metav1.LabelSelectorOperator]bool{"In": in, "NotIn": !in, "Exists": has, "DoesNotExist": !has}[r.Operator]
	}
	return holds
}

func modelSees(specs []lookup.TenantConfigSpec, workspace string, cluster, provider audience.Subject) bool {
	claimed := false
	for _, spec := range specs {
		names := spec.Workspaces.NameSelector
		if workspace == "" {
			claimed = claimed || len(names.MatchNames) > 0
		} else if modelNames(names, workspace) {
			claimed = true
			if (spec.Clusters != nil || spec.Providers != nil) && modelSelector(spec.Clusters, cluster) && modelSelector(spec.Providers, provider) {
				return true
			}
		}
	}
	return !claimed
}

func TestRulesAgreeWithTheModel(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(3000) {
		d := dice{rand.New(rand.NewPCG(seed, 9))}
		var (
			specs   []lookup.TenantConfigSpec
			tenants []*audience.Tenant
		)
		for i := range d.IntN(5) {
			specs = append(specs, lookup.TenantConfigSpec{Clusters: d.selector(), Providers: d.selector(), Workspaces: &lookup.WorkspaceSelector{NameSelector: d.names()}})
			tenants = append(tenants, audience.Compile(&lookup.TenantConfig{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i)}, Spec: specs[i]}))
		}
		cluster := audience.Subject{Name: d.text("ab."), Labels: d.labels()}
		d.Shuffle(len(tenants), func(i, j int) { tenants[i], tenants[j] = tenants[j], tenants[i] })
		rules := audience.NewRules(audience.Clusters{Local: cluster}, tenants)

		for range 10 {
			// Without its first letter, a name may be empty, as an unconfirmed path is.
			workspace, provider := d.text("ab:")[1:], audience.Subject{Name: d.text("ab:")[1:], Labels: d.labels()}
			a := rules.Of(logicalcluster.NewPath(workspace))
			sees := a.Sees(provider)
			if sees != modelSees(specs, workspace, cluster, provider) {
				t.Fatalf("seed %d: %q sees %v: %t", seed, workspace, provider, sees)
			}
			if explained := slices.ContainsFunc(a.Tenants, func(t *audience.Tenant) bool { return t.WhyNot(cluster, provider) == "" }); sees != (a.Open || explained) {
				t.Fatalf("seed %d: the explanation differs from the verdict", seed)
			}
			outcomes[fmt.Sprint(min(len(a.Tenants), 2), sees)]++
		}
	}
	if len(outcomes) != 6 || slices.Min(slices.Collect(maps.Values(outcomes))) < 100 {
		t.Errorf("by number of tenants and verdict, some cases are rare: %v", outcomes)
	}
}

func TestAnExcludedNameIsLeftOut(t *testing.T) {
	tenant := compile(t, `{providers: {nameSelector: {matchNames: ['*'], excludeNames: ['root:bad', 'root:worse*']}}}`)
	for provider, want := range map[string]bool{"root:good": true, "root:bad": false, "root:bad:child": true, "root:worse:child": false, "": false} {
		if tenant.Sees(audience.Subject{}, audience.Subject{Name: provider}) != want {
			t.Errorf("%q: want %t", provider, want)
		}
	}
}
