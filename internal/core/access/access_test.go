package access

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apisv1alpha2 "github.com/kcp-dev/sdk/apis/apis/v1alpha2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// claimsOf reads an export's claims. Those that have verbs are v1alpha2.
func claimsOf(t *testing.T, claims string) (*marketplace.APIExport, kcpapi.Version) {
	t.Helper()
	export, version := client.Object(&apisv1alpha2.APIExport{}), kcpapi.V1alpha2
	if claims != "" && !strings.Contains(claims, "verbs") {
		export, version = &apisv1alpha1.APIExport{}, kcpapi.V1alpha1
	}
	if err := yaml.UnmarshalStrict([]byte("spec: {permissionClaims: ["+claims+"]}"), export); err != nil {
		t.Fatal(err)
	}
	return kcpapi.ExportOf(export), version
}

// accepting returns a binding that has accepted claims, which kcp has applied.
func accepting(t *testing.T, claims string) *kcpapi.Binding {
	t.Helper()
	export, version := claimsOf(t, claims)
	binding := kcpapi.BindingOf(version.BindingTo("b", "root:p", export))
	for i := range binding.Claims {
		binding.Claims[i].Applied = true
	}
	return binding
}

func describe(a *marketplace.ClaimAccess) string {
	if a == nil {
		return "nothing"
	} else if a.Selector != nil {
		return strings.Join(a.Verbs, ",") + " on " + metav1.FormatLabelSelector(a.Selector)
	}
	return strings.Join(a.Verbs, ",")
}

func TestCompare(t *testing.T) {
	secrets := func(rest string) string { return "{resource: secrets, " + rest + "}" }
	shared := func(labels string) string {
		return secrets("verbs: [list], defaultSelector: {matchLabels: {" + labels + "}}")
	}
	for name, tc := range map[string]struct {
		accepted, asked               string
		requested, granted, effective string
		open                          bool
		note                          string
	}{
		"as asked":             {secrets("verbs: [get]"), "", "get,list,watch", "get,list,watch", "get,list,watch", false, ""},
		"create also reads":    {secrets("verbs: [create]"), "", "create,list,watch", "create,list,watch", "create,list,watch", false, ""},
		"one name is all":      {secrets("resourceSelector: [{name: one}]"), "", "*", "*", "*", false, ""},
		"a new claim":          {"", secrets("verbs: [get]"), "get,list,watch", "nothing", "", true, ""},
		"a new verb":           {secrets("verbs: [get]"), secrets("verbs: [get, delete]"), "delete,get,list,watch", "get,list,watch", "get,list,watch", true, "also asks for the verb delete"},
		"a verb dropped":       {secrets("verbs: [get, delete]"), secrets("verbs: [get]"), "get,list,watch", "delete,get,list,watch", "get,list,watch", false, "needs no new consent"},
		"to every verb":        {secrets("verbs: [get]"), secrets("verbs: ['*']"), "*", "get,list,watch", "list,watch", true, "also asks for every verb"},
		"from every verb":      {secrets("verbs: ['*']"), secrets("verbs: [get]"), "get,list,watch", "*", "list,watch", true, "kcp refuses the verb get"},
		"a wider selector":     {shared("a: b, c: d"), shared("a: b"), "list,watch on a=b", "list,watch on a=b,c=d", "list,watch", true, "objects beyond"},
		"no selector any more": {shared("a: b"), secrets("verbs: [list]"), "list,watch", "list,watch on a=b", "list,watch", true, "objects beyond"},
		"another selector":     {shared("a: b"), shared("a: c"), "list,watch on a=c", "list,watch on a=b", "list,watch", true, "objects beyond"},
		"a narrower selector":  {secrets("verbs: [list]"), shared("a: b"), "list,watch on a=b", "list,watch", "list,watch", false, "can reach all that are granted"},
		"another name":         {secrets("resourceSelector: [{name: one}]"), secrets("resourceSelector: [{name: two}]"), "*", "*", "", true, "until it is accepted again"},
		"a claim dropped":      {secrets("verbs: [get]"), " ", "nothing", "get,list,watch", "", false, "no longer asks"},
		"reviews are not read": {"{group: authorization.k8s.io, resource: subjectaccessreviews, verbs: [create]}", "", "create", "create", "create", false, ""},
		"a known identity":     {"{group: g, resource: r, identityHash: known, verbs: [list]}", "", "list,watch", "list,watch", "list,watch", false, ""},
		"an unknown identity":  {"{group: g, resource: r, identityHash: other, verbs: [list]}", "", "list,watch", "list,watch", "", false, "yields nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			export, _ := claimsOf(t, strings.TrimSpace(cmp.Or(tc.asked, tc.accepted)))
			claims, binding := export.Spec.PermissionClaims, accepting(t, tc.accepted)
			all := Compare(claims, binding, []*kcpapi.Binding{binding, {Identity: "known", Resources: []schema.GroupResource{{Group: "g", Resource: "r"}}}})
			if len(all) != 1 {
				t.Fatalf("got %+v", all)
			}
			got := all[0]
			const format = "requested %s, granted %s, effective %s, open %t"
			if got, want := fmt.Sprintf(format, describe(got.Requested), describe(got.Granted), strings.Join(got.EffectiveVerbs, ","), got.Open),
				fmt.Sprintf(format, tc.requested, tc.granted, tc.effective, tc.open); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
			if !strings.Contains(got.Message, tc.note) || (tc.note == "") != (got.Message == "") {
				t.Errorf("got the message %q, want %q", got.Message, tc.note)
			}
			if open := Unaccepted(claims, binding); (len(open) > 0) != tc.open {
				t.Errorf("unaccepted: %v", open)
			}
		})
	}
}

func TestARejectedClaimGrantsNothingAndIsOpen(t *testing.T) {
	const claim = "{resource: secrets, verbs: [get]}"
	export, _ := claimsOf(t, claim)
	binding := accepting(t, claim)
	binding.Claims[0].Accepted = false
	if got := Compare(export.Spec.PermissionClaims, binding, nil)[0]; got.Granted != nil || !got.Open || !strings.Contains(got.Message, "rejected") || len(Grants(binding)) > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestWhatKCPReportsNamesTheClaim(t *testing.T) {
	const two = "{resource: configmaps, verbs: [get]}, {resource: secrets, verbs: [get]}"
	for name, tc := range map[string]struct {
		asked  string
		change func(*kcpapi.Binding)
		reason string
	}{
		"nothing":         {two, func(*kcpapi.Binding) {}, ""},
		"not applied yet": {two, func(b *kcpapi.Binding) { b.Claims[1].Applied = false }, ""},
		"an error":        {two, func(b *kcpapi.Binding) { b.Claims[1].Applied, b.ClaimsError = false, "no informer" }, marketplace.ReasonClaimNotApplied},
		"other verbs":     {strings.Replace(two, "secrets, verbs: [get", "secrets, verbs: [list", 1), func(b *kcpapi.Binding) { b.ClaimsInvalid = true }, marketplace.ReasonClaimInvalid},
		"a stale report":  {two, func(b *kcpapi.Binding) { b.ClaimsInvalid = true }, ""},
	} {
		export, _ := claimsOf(t, tc.asked)
		binding := accepting(t, two)
		tc.change(binding)
		got := ReportedBy(export.Spec.PermissionClaims, binding)
		if got.Reason != tc.reason || strings.Contains(got.Message, "secrets") != (tc.reason != "") || strings.Contains(got.Message, "configmaps") {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestMisleadingClaims(t *testing.T) {
	for claim, want := range map[string]string{
		"{resource: secrets, all: true}": "",
		"{resource: secrets, verbs: [list, create], defaultSelector: {matchLabels: {a: b}}}":                    "",
		"{group: authorization.k8s.io, resource: subjectaccessreviews, verbs: [create]}":                        "",
		"{resource: secrets, resourceSelector: [{name: one}]}":                                                  marketplace.ReasonSelectorIgnored,
		"{resource: secrets, verbs: [create]}":                                                                  marketplace.ReasonReadImplied,
		"{resource: secrets, verbs: [get, read]}":                                                               marketplace.ReasonUnknownVerb,
		"{resource: secrets, verbs: [get], defaultSelector: {matchExpressions: [{key: a, operator: Nowhere}]}}": marketplace.ReasonSelectorInvalid,
	} {
		export, _ := claimsOf(t, claim)
		var got string
		for _, problem := range Misleading(export.Spec.PermissionClaims) {
			got += problem.Reason
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", claim, got, want)
		}
	}
}
