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
	admitted := func(address, password string) bool {
		return f.admit(now, "shop", password, address, password == "right") == 0
	}
	one := func(i int) string { return fmt.Sprintf("[2001:db8::%x]:%d", i%65536, i%65536) }
	many := func(i int) string { return fmt.Sprintf("10.%d.%d.1:1", i/256%256, i%256) }
	count := func(attempts int, address, password func(int) string) (n int64) {
		for i := range attempts {
			if admitted(address(i), password(i)) {
				n++
			}
		}
		return n
	}
	right, wrong := func(int) string { return "right" }, func(i int) string { return fmt.Sprint("wrong-", i) }

	if right, wrong := count(200, one, right), count(12, one, wrong); right != 200 || wrong != backOff.burst {
		t.Errorf("from one network, %d right and %d wrong ones passed", right, wrong)
	}
	if !admitted(one(0), "right") {
		t.Error("some wrong passwords lock out the client at the same address")
	}
	count(100*shares, one, wrong)
	if admitted(one(0), "right") || count(200, many, right) < 195 {
		t.Error("after a flood, the limit must hold for a right guess from there, and not for the client elsewhere")
	}
	count(100*shares, many, wrong)
	if admitted("192.0.2.1:1", "right") {
		t.Error("many addresses can go on guessing")
	}
	if wait := f.admit(now, "shop", strings.Repeat("x", unguessable), one(0), true); wait != 0 {
		t.Errorf("a long password must wait %s", wait)
	}
	for i := range 100_000 {
		f.admit(now, fmt.Sprint(i), "wrong", one(0), false)
	}
	if wait := f.admit(now, "shop", "right", one(0), true); wait != fromOne.interval {
		t.Errorf("after a flood of other names, it must wait %s", wait)
	}
	now = now.Add(fromOne.interval)
	if !admitted(one(0), "right") {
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
