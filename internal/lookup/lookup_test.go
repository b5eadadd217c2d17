package lookup

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

func TestTheDocumentHasExactlyTheRoutes(t *testing.T) {
	var document struct{ Paths map[string]map[string]any }
	if err := yaml.Unmarshal(openAPI, &document); err != nil {
		t.Fatal(err)
	}
	var described, served []string
	for path, methods := range document.Paths {
		for method := range methods {
			described = append(described, strings.ToUpper(method)+" "+path)
		}
	}
	for _, r := range new(server).routes() {
		served = append(served, r.method+" "+r.path)
	}
	slices.Sort(described)
	if !slices.Equal(described, slices.Sorted(slices.Values(served))) {
		t.Errorf("described: %v, served: %v", described, served)
	}
}

func TestFailedLoginsAreLimited(t *testing.T) {
	f, now := newFailures(), time.Unix(1e9, 0)
	admitted := func(address string, right bool) bool { return f.admit(now, "shop", address, right) == 0 }
	count := func(address func(int) string, right bool) (n int64) {
		for i := range 200 {
			if admitted(address(i), right) {
				n++
			}
		}
		return n
	}
	one := func(i int) string { return fmt.Sprintf("[2001:db8::%x]:%d", i, i) }
	many := func(i int) string { return fmt.Sprintf("192.0.2.%d:1", i) }

	if right, wrong := count(one, true), count(one, false); right != 200 || wrong != fromOne.burst {
		t.Errorf("from one network, %d right and %d wrong ones passed", right, wrong)
	}
	if admitted(one(0), true) || count(many, true) < 198 {
		t.Error("the limit must hold for a right guess from there, and not for the client elsewhere")
	}
	if wrong := count(many, false); wrong != fromAll.burst-fromOne.burst {
		t.Errorf("from many addresses, %d wrong ones passed", wrong)
	}
	for i := range 100_000 {
		f.admit(now, fmt.Sprint(i), one(0), false)
	}
	if wait := f.admit(now, "shop", one(0), true); wait != fromOne.interval {
		t.Errorf("after a flood of other names, it must wait %s", wait)
	}
	now = now.Add(fromOne.interval)
	if !admitted(one(0), true) {
		t.Error("the limit does not pass")
	}
}

func TestChosenClaims(t *testing.T) {
	var offered []marketplace.PermissionClaim
	if err := json.Unmarshal([]byte(`[{"resource": "secrets", "all": true, "verbs": ["get", "list"], "defaultSelector": {"matchAll": true}},
		{"group": "g", "resource": "twins", "identityHash": "a"}, {"group": "g", "resource": "twins", "identityHash": "b"}]`), &offered); err != nil {
		t.Fatal(err)
	}
	for request, want := range map[string]string{
		`[]`: "0 <nil>",
		`[{"resource": "secrets"}, {"resource": "secrets", "verbs": ["list", "get"]}]`: "1 <nil>",
		`[{"group": "g", "resource": "twins", "identityHash": "b"}]`:                   "1 <nil>",
		`[{"group": "g", "resource": "twins"}]`:                                        "add identityHash",
		`[{"resource": "secrets"}, {"resource": "pods"}]`:                              `acceptedClaims[1]: the entry has no claim on "pods"`,
		`[{"resource": "secrets", "verbs": ["get"]}]`:                                  "other verbs or selectors",
		`[{"resource": "secrets", "all": false}]`:                                      "other verbs or selectors",
		`[{"resource": "secrets", "defaultSelector": {"matchLabels": {"a": "b"}}}]`:    "other verbs or selectors",
	} {
		var accepted []acceptedClaim
		if err := json.Unmarshal([]byte(request), &accepted); err != nil {
			t.Fatal(err)
		}
		claims, err := chosen(offered, accepted)
		if got := fmt.Sprint(len(claims), err); !strings.Contains(got, want) {
			t.Errorf("%s gives %s", request, got)
		}
	}
}
