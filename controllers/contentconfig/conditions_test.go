package contentconfig

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/document"
	"github.com/souk-project/souk/internal/ui/navigation"
)

func TestStatusThroughASourcesLife(t *testing.T) {
	content := func(name, nodes string) *reading {
		return read([]byte("{name: "+name+", luigiConfigFragment: {data: {nodes: ["+nodes+"]}}}"), document.YAML, "")
	}
	down := failure{ui.ReasonFetchFailed, "It is down."}
	cc, around := &ui.ContentConfiguration{}, surroundings{entities: navigation.DefaultEntities}

	// want holds the reasons of Ready, Valid and Warnings, and the name in the result.
	for _, step := range []struct {
		outcome outcome
		want    string
	}{
		{outcome{failure: down}, "FetchFailed NotRead NoWarnings "},
		{outcome{reading: content("one", "{lable: a}")}, "Complete ValidationSucceeded WarningsFound one"},
		{outcome{failure: down}, "FetchFailed ValidationSucceeded WarningsFound one"},
		{outcome{reading: content("two", strings.Repeat("é,", 5000))}, "ValidationFailed ValidationFailed NoWarnings one"},
		{outcome{failure: down}, "FetchFailed ValidationFailed NoWarnings one"},
		{outcome{reading: unstorable}, "ValidationFailed ValidationFailed NoWarnings one"},
		{outcome{reading: content("three", strings.Repeat("{x: 1},", 5000))}, "Complete ValidationSucceeded WarningsFound three"},
	} {
		cc.Status = statusOf(cc, step.outcome, around)
		c, name := cc.Status.Conditions, strings.Split(cc.Status.ConfigurationResult+`""""`, `"`)[3]
		if got := fmt.Sprint(c[0].Reason, " ", c[1].Reason, " ", c[2].Reason, " ", name); got != step.want {
			t.Errorf("got %q, want %q", got, step.want)
		}
		if errs := validation.ValidateConditions(c, nil); len(errs) > 0 {
			t.Errorf("%s: kcp would refuse the status: %.200v", step.want, errs)
		}
		if diff := cmp.Diff(cc.Status, statusOf(cc, step.outcome, around)); diff != "" {
			t.Errorf("%s: a second pass would write again:\n%s", step.want, diff)
		}
	}
	if message := cc.Status.Conditions[2].Message; !strings.HasSuffix(message, "which `souk validate` lists") {
		t.Errorf("a list that was cut must say so: %s", message[len(message)-100:])
	}
}

func TestLabelWarningsFollowTheLabelsWhileTheSourceIsDown(t *testing.T) {
	cc, around := &ui.ContentConfiguration{}, surroundings{entities: navigation.DefaultEntities}
	cc.Labels = map[string]string{ui.ContentForLabel: "db"}
	cc.Status = statusOf(cc, outcome{reading: read([]byte("{name: a, extra: 1, luigiConfigFragment: {data: {nodes: []}}}"), document.YAML, "")}, around)
	if got := cc.Status.Conditions[2].Message; !strings.HasPrefix(got, "no tenant gets this") {
		t.Fatalf("before: %s", got)
	}
	cc.Labels[ui.EntityLabel] = ui.EntityAccount
	got := statusOf(cc, outcome{failure: failure{ui.ReasonFetchFailed, "It is down."}}, around).Conditions[2].Message
	if got != "line 1, column 11: extra: unknown key, kept as it is" {
		t.Errorf("after: %s", got)
	}
}

func TestHeaderFromASecret(t *testing.T) {
	for _, tc := range []struct {
		kind string
		data map[string][]byte
		want string
	}{
		{"Bearer", map[string][]byte{"token": []byte("abc\r\n")}, "Bearer abc"},
		{"bearer", map[string][]byte{"token": []byte("abc\nX-Other: 1")}, "needs the key token, with one line of text"},
		{"Bearer", nil, "needs the key token, with one line of text"},
		{"BASIC", map[string][]byte{"username": []byte("a\n"), "password": []byte("b c")}, "Basic YTpiIGM="},
		{"Basic", map[string][]byte{"username": []byte("a")}, "needs the keys username and password"},
	} {
		got, err := headerFrom(tc.kind, tc.data)
		if err != nil {
			got = err.Error()
		}
		if got != tc.want {
			t.Errorf("%s %q: got %q, want %q", tc.kind, tc.data, got, tc.want)
		}
	}
}
