package plugins

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
)

func instance(number int) *plugins.AdminPlugin {
	return &plugins.AdminPlugin{
		ObjectMeta: metav1.ObjectMeta{UID: types.UID(fmt.Sprint(number)), CreationTimestamp: metav1.NewTime(time.Unix(int64(number), 0))},
		Spec:       plugins.AdminPluginSpec{Definition: "one"},
	}
}

// In whatever order instances come, go and claim, the first to claim keeps its organization's seat until it goes.
func TestASingletonHasOneHolder(t *testing.T) {
	random, r := rand.New(rand.NewPCG(5, 6)), newRoll()
	present, holders := map[int]bool{}, map[logicalcluster.Name]types.UID{}
	for range 20000 {
		number := random.IntN(12)
		p, org := instance(number), logicalcluster.Name(fmt.Sprint(number%3))
		switch {
		case !present[number]:
			r.add(p)
			present[number] = true
		case random.IntN(3) == 0:
			r.remove(p)
			if delete(present, number); holders[org] == p.UID {
				delete(holders, org)
			}
		default:
			if holders[org] == "" {
				holders[org] = p.UID
			}
			if got := r.claim(p, org, true); (got == nil) != (holders[org] == p.UID) || (got != nil && got.UID != holders[org]) {
				t.Fatalf("%s claims what %s holds, and gets %v", p.UID, holders[org], got)
			}
		}
	}
	for number := range present {
		r.remove(instance(number))
	}
	if len(r.instances)+len(r.seated)+len(r.seatOf) > 0 {
		t.Errorf("%+v is left", r)
	}
}

func TestTheOldestKeepsWhatBecomesASingleton(t *testing.T) {
	r, older, newer := newRoll(), instance(1), instance(2)
	for _, p := range []*plugins.AdminPlugin{newer, older} {
		p.Status.Organization = "org"
		r.add(p)
	}
	if r.claim(newer, "org", false) != nil || r.claim(newer, "org", true) != older || r.claim(older, "org", true) != nil {
		t.Error("the wrong one holds it")
	}
}
