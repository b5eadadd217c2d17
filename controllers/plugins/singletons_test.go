package plugins

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
)

func instance(number int) *plugins.AdminPlugin {
	return &plugins.AdminPlugin{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(number), UID: types.UID(fmt.Sprint(number)), CreationTimestamp: metav1.NewTime(time.Unix(int64(number), 0))},
		Spec:       plugins.AdminPluginSpec{Definition: "one"},
	}
}

func singletonsOf(cached map[int]*plugins.AdminPlugin) *singletons {
	return &singletons{reserved: map[slot]*plugins.AdminPlugin{}, find: func(field, value string) []*plugins.AdminPlugin {
		return slices.DeleteFunc(slices.Collect(maps.Values(cached)), func(p *plugins.AdminPlugin) bool {
			return value != map[string]string{byAddress: addressOf(p).String(), bySlot: slotOf(p).String()}[field]
		})
	}}
}

// In whatever order instances come, go and claim, the first to claim keeps its organization's slot until it goes.
func TestASingletonHasOneHolder(t *testing.T) {
	cached, holders := map[int]*plugins.AdminPlugin{}, map[logicalcluster.Name]types.UID{}
	random, s := rand.New(rand.NewPCG(5, 6)), singletonsOf(cached)
	for range 20000 {
		number := random.IntN(12)
		p, org := cached[number], logicalcluster.Name(fmt.Sprint(number%3))
		switch {
		case p == nil:
			cached[number] = instance(number)
		case random.IntN(3) == 0:
			delete(cached, number)
			waiting := s.release(p)
			if holders[org] == p.UID {
				delete(holders, org)
				if unplaced := s.find(bySlot, "one/"); len(waiting) < len(unplaced) {
					t.Fatalf("%s has gone, and %d of %d hear of it", p.UID, len(waiting), len(unplaced))
				}
			}
		case holders[org] == p.UID && random.IntN(2) == 0:
			p.Status.Organization = org.String()
		default:
			holders[org] = cmp.Or(holders[org], p.UID)
			if got := s.claim(p, org); (got == nil) != (holders[org] == p.UID) || (got != nil && got.UID != holders[org]) {
				t.Fatalf("%s claims what %s holds, and gets %v", p.UID, holders[org], got)
			}
		}
	}
	for number, p := range cached {
		delete(cached, number)
		s.release(p)
		// A reconcile may still have it in hand.
		s.claim(p, "late")
	}
	if len(s.reserved) > 0 {
		t.Errorf("%+v is left", s.reserved)
	}
}

func TestTheOldestKeepsWhatBecomesASingleton(t *testing.T) {
	older, newer := instance(1), instance(2)
	older.Status.Organization, newer.Status.Organization = "org", "org"
	s := singletonsOf(map[int]*plugins.AdminPlugin{1: older, 2: newer})
	if s.claim(newer, "org") != older || s.claim(older, "org") != nil {
		t.Error("the wrong one holds it")
	}
}
