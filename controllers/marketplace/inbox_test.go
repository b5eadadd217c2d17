package marketplace

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func consumerRequest(name, organization string, uid types.UID) *marketplace.ConsumerRequest {
	return &marketplace.ConsumerRequest{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: marketplace.ConsumerRequestSpec{Organization: organization, RequestUID: uid}}
}

func TestWhatBecomesOfAProvidersCopy(t *testing.T) {
	for _, c := range []struct {
		decision marketplace.RequestPhase
		age      time.Duration
		// asking is the UID of the tenant's present request, if any. The copy was made for "first".
		asking types.UID
		want   string
	}{
		{"", 0, "first", "0 updated, 0 removed, again in 0s"},
		{"", 0, "second", "1 updated, 0 removed, again in 0s"},
		{"", 0, "", "0 updated, 1 removed, again in 0s"},
		{marketplace.RequestApproved, 99 * time.Hour, "", "0 updated, 0 removed, again in 0s"},
		{marketplace.RequestApproved, 99 * time.Hour, "second", "0 updated, 0 removed, again in 0s"},
		{marketplace.RequestDenied, 99 * time.Hour, "first", "0 updated, 0 removed, again in 0s"},
		{marketplace.RequestDenied, time.Hour, "second", "0 updated, 0 removed, again in 23h0m0s"},
		{marketplace.RequestRevoked, time.Hour, "", "0 updated, 0 removed, again in 23h0m0s"},
		{marketplace.RequestDenied, 25 * time.Hour, "second", "0 updated, 1 removed, again in 0s"},
	} {
		present := consumerRequest("a", "org", "first")
		present.Status = marketplace.ConsumerRequestStatus{Decision: c.decision, DecisionTime: metav1.NewTime(noon.Add(-c.age))}
		var asked []*marketplace.ConsumerRequest
		if c.asking != "" {
			asked = append(asked, consumerRequest("a", "org", c.asking))
		}
		plan := planInbox(asked, []marketplace.ConsumerRequest{*present}, noon)
		if got := fmt.Sprintf("%d updated, %d removed, again in %s", len(plan.update), len(plan.remove), plan.again); got != c.want || len(plan.create) > 0 {
			t.Errorf("%+v: got %s, and %d created", c, got, len(plan.create))
		}
	}
}

func TestNoOrganizationGetsMoreThanItsShareOfAnInbox(t *testing.T) {
	for seed := range uint64(20) {
		rng, full := rand.New(rand.NewPCG(seed, 0)), false
		var present []marketplace.ConsumerRequest
		for step := range 100 {
			var asked []*marketplace.ConsumerRequest
			for range rng.IntN(60) {
				n := rng.IntN(80)
				asked = append(asked, consumerRequest(fmt.Sprint(n), fmt.Sprint(n%2), types.UID(fmt.Sprint(rng.IntN(2)))))
			}
			now := noon.Add(time.Duration(step) * time.Hour)
			plan := planInbox(asked, present, now)
			for _, removed := range plan.remove {
				present = slices.DeleteFunc(present, func(r marketplace.ConsumerRequest) bool { return r.Name == removed.Name })
			}
			for _, created := range plan.create {
				created.Status = marketplace.ConsumerRequestStatus{Decision: []marketplace.RequestPhase{"", "", marketplace.RequestDenied}[rng.IntN(3)], DecisionTime: metav1.NewTime(now)}
				present = append(present, *created)
			}
			open := map[string]int{}
			for _, request := range present {
				open[request.Spec.Organization]++
			}
			if max(open["0"], open["1"]) > maxOpenRequests {
				t.Fatalf("seed %d, step %d: %v", seed, step, open)
			}
			full = full || min(open["0"], open["1"]) == maxOpenRequests
		}
		if !full {
			t.Errorf("seed %d: the limit was never reached", seed)
		}
	}
}

func TestAnOrganizationsRequestsArePaced(t *testing.T) {
	var p pace
	busy, passed := lane{"provider", "busy"}, 0
	for second := range 3600 {
		if p.take(busy, noon.Add(time.Duration(second)*time.Second)) {
			passed++
		}
	}
	end := noon.Add(3599 * time.Second)
	if passed != 89 || !p.isSpent(busy, end) {
		t.Errorf("%d passed in an hour, want 30 at once and then 59", passed)
	}
	if !p.take(lane{"provider", "other"}, end) || !p.take(lane{"other", "busy"}, end) {
		t.Error("one lane holds up others")
	}
	if !p.take(busy, end.Add(time.Hour)) || len(p.lanes) != 1 {
		t.Errorf("%d lanes are kept after an idle hour", len(p.lanes))
	}
}

func TestOnlyAnEarlierRequestsRefusalRunsOut(t *testing.T) {
	for _, c := range []struct {
		decision marketplace.RequestPhase
		age      time.Duration
		asking   types.UID
		want     bool
	}{
		{marketplace.RequestDenied, 25 * time.Hour, "second", true},
		{marketplace.RequestRevoked, 25 * time.Hour, "second", true},
		{marketplace.RequestDenied, 23 * time.Hour, "second", false},
		{marketplace.RequestDenied, 25 * time.Hour, "first", false},
		{marketplace.RequestApproved, 25 * time.Hour, "second", false},
		{"", 25 * time.Hour, "second", false},
	} {
		delivered := consumerRequest("a", "org", "first")
		delivered.Status.Decision, delivered.Status.DecisionTime.Time = c.decision, noon.Add(-c.age)
		if got := isOutdated(delivered, c.asking, noon); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
