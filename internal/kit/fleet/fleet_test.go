package fleet

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// rig is a fleet whose slice the test writes, and what its callbacks were told.
type rig struct {
	*Fleet
	*WithT
	ctx   context.Context
	group *errgroup.Group

	mu     sync.Mutex
	events []string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{WithT: NewWithT(t), ctx: t.Context(), group: &errgroup.Group{}}
	r.SetDefaultEventuallyTimeout(time.Minute)
	t.Cleanup(func() { r.Expect(r.group.Wait()).To(Succeed()) })
	record := func(exists bool, what string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, map[bool]string{true: "+", false: "-"}[exists]+what)
	}
	trim := func(o *marketplace.Offering) { o.Spec.ProviderMetadataName = "" }
	r.Fleet = New(Source{Config: &rest.Config{}, Slice: t.Name()}, Options{
		Version: kcpapi.V1alpha1,
		OnMember: func(cluster logicalcluster.Name, membership *kcpapi.Binding) {
			record(membership != nil, cluster.String())
		},
		Kinds: []Kind{Watch(&marketplace.Offering{}, trim, func(cluster logicalcluster.Name, name string, o *marketplace.Offering) {
			record(o != nil, cluster.String()+"/"+name)
		})},
	})
	return r
}

func (r *rig) told() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.events)
}

// follow lists the servers in the slice, and waits for them to deliver.
func (r *rig) follow(servers ...*shardServer) {
	slice := &apisv1alpha1.APIExportEndpointSlice{}
	for _, s := range servers {
		slice.Status.APIExportEndpoints = append(slice.Status.APIExportEndpoints, apisv1alpha1.APIExportEndpoint{URL: s.url})
	}
	r.slice = slice
	r.align(r.ctx, r.group)
	r.Eventually(func() []string {
		r.Fleet.mu.RLock()
		defer r.Fleet.mu.RUnlock()
		return r.pending()
	}).Should(BeEmpty())
}

func (r *rig) offerings(from kcpapi.Lister, opts ...client.ListOption) (keys []string) {
	var list marketplace.OfferingList
	r.Expect(from.List(r.ctx, &list, opts...)).To(Succeed())
	for _, o := range list.Items {
		keys = append(keys, logicalcluster.From(&o).String()+"/"+o.Name)
	}
	return keys
}

func (r *rig) member(name multicluster.ClusterName) cluster.Cluster {
	member, err := r.Get(r.ctx, name)
	r.Expect(err).NotTo(HaveOccurred())
	return member
}

func TestAMemberComesAfterItsObjectsAndReadsOnlyItsOwn(t *testing.T) {
	r, server := newRig(t), newShardServer(t).set([]string{"a", "b"}, "a/same", "b/same", "stranger/same")
	r.follow(server)
	r.Expect(r.told()[:3]).To(ConsistOf("+a/same", "+b/same", "+stranger/same"))
	r.Expect(r.told()[3:]).To(ConsistOf("+a", "+b"))
	r.Expect(r.Members()).To(ConsistOf(logicalcluster.Name("a"), logicalcluster.Name("b")))

	a := r.member("a").GetClient()
	r.Expect(r.offerings(a)).To(ConsistOf("a/same"))
	var cached marketplace.Offering
	r.Expect(a.Get(r.ctx, client.ObjectKey{Name: "same"}, &cached)).To(Succeed())
	r.Expect(cached.Spec).To(Equal(marketplace.OfferingSpec{APIExportName: "same"}), "it is trimmed")
	_, err := r.Get(r.ctx, "stranger")
	r.Expect(err).To(MatchError(multicluster.ErrClusterNotFound))

	r.Expect(a.List(r.ctx, &corev1.SecretList{})).To(MatchError(&cache.ErrResourceNotCached{GVK: corev1.SchemeGroupVersion.WithKind("Secret")}))
	r.Expect(server.asked()).To(HaveEach(MatchRegexp(`^/clusters/\*/.*/(apibindings|offerings)$`)), "no discovery, and no watch of another kind")
	r.offerings(r.member("a").GetAPIReader())
	r.Expect(server.asked()).To(ContainElement("/clusters/a/apis/marketplace.platform-mesh.io/v1alpha1/offerings"))
}

func TestAShardWithoutMembersIsAskedOnlyForBindings(t *testing.T) {
	r, server := newRig(t), newShardServer(t).set(nil)
	r.follow(server)
	r.Expect(server.asked()).To(HaveExactElements(HaveSuffix("/apibindings")))

	server.set([]string{"a"}, "a/first")
	r.Eventually(r.told).Should(Equal([]string{"+a/first", "+a"}))
}

func TestWhatIsDeletedWhileAWatchIsDownGoes(t *testing.T) {
	r, server := newRig(t), newShardServer(t).set([]string{"a", "b"}, "a/kept", "a/old", "b/old")
	r.follow(server)
	before := len(r.told())

	server.set([]string{"a"}, "a/kept", "a/new", "b/old")
	r.Eventually(func() []string { return r.told()[before:] }).Should(ConsistOf("+a/new", "-a/old", "-b"))
	r.Expect(r.offerings(r.member("a").GetClient())).To(ConsistOf("a/kept", "a/new"))
	r.Expect(r.Membership("b")).To(BeNil())
}

func TestATombstoneSparesANewObjectOfItsName(t *testing.T) {
	r := newRig(t)
	r.follow(newShardServer(t).set([]string{"a"}, "a/again", "a/gone"))
	offerings := r.shards[0].informers[1]
	for _, name := range []string{"again", "gone"} {
		r.Expect(offerings.takeTombstone(toolscache.DeletedFinalStateUnknown{Obj: &marketplace.Offering{ObjectMeta: in("a", name)}})).To(BeTrue())
		if name == "again" {
			r.Expect(offerings.takeTombstone(&marketplace.Offering{ObjectMeta: in("a", name)})).To(BeFalse())
		}
	}
	offerings.flush()
	r.Expect(r.offerings(r.Fleet)).To(ConsistOf("a/again"))
}

func TestAnIndexFindsObjectsOnEarlierAndLaterShards(t *testing.T) {
	r, first, second := newRig(t), newShardServer(t).set([]string{"a"}, "a/x", "a/y"), newShardServer(t).set([]string{"b"}, "b/x")
	r.follow(first)
	r.Expect(r.IndexField(r.ctx, &marketplace.Offering{}, "export", func(obj client.Object) []string {
		return []string{obj.(*marketplace.Offering).Spec.APIExportName}
	})).To(Succeed())
	r.follow(first, second)
	r.Expect(r.offerings(r.Fleet, client.MatchingFields{"export": "x"})).To(ConsistOf("a/x", "b/x"))
	r.Expect(r.offerings(r.member("b").GetClient(), client.MatchingFields{"export": "x"})).To(ConsistOf("b/x"))
}

func TestAShardThatChangesItsURLLosesOnlyWhatIsGone(t *testing.T) {
	r, old, moved := newRig(t), newShardServer(t).set([]string{"a", "b"}, "a/kept", "a/gone"), newShardServer(t).set([]string{"a"}, "a/kept")
	r.follow(old)
	r.follow(moved)
	r.Expect(r.offerings(r.Fleet)).To(ConsistOf("a/kept"))
	r.Expect(r.Membership("b")).NotTo(BeNil(), "the old URL is still followed")

	r.retire(r.ctx, r.shardAt(old.url))
	removed := slices.DeleteFunc(r.told(), func(event string) bool { return event[0] == '+' })
	r.Expect(removed).To(ConsistOf("-b", "-a/gone"))
	r.Expect(r.member("a").GetConfig().Host).To(Equal(moved.url + "/clusters/a"))
}

func TestAKindIsCachedOnlyWhileItsSwitchIsOn(t *testing.T) {
	r, toggle := newRig(t), &Switch{}
	toggle.Set(false)
	r.opts.Kinds[0] = r.opts.Kinds[0].While(toggle)
	r.follow(newShardServer(t).set([]string{"a"}, "a/x"))
	r.Expect(r.told()).To(Equal([]string{"+a"}))

	toggle.Set(true)
	r.Eventually(r.told).Should(Equal([]string{"+a", "+a/x"}))
	toggle.Set(false)
	r.Eventually(r.told).Should(Equal([]string{"+a", "+a/x", "-a/x"}))
	r.Expect(r.offerings(r.Fleet)).To(BeEmpty())
}

func TestAListThatIsCutOffEndsInNoBookmark(t *testing.T) {
	const list = `{"apiVersion":"g/v1","items":[{"a":1},{"b":2}],"kind":"ThingList","metadata":{"resourceVersion":"7"}}`
	for end := range len(list) + 1 {
		var out strings.Builder
		version, err := asEvents(&out, json.NewDecoder(strings.NewReader(list[:end])))
		if whole := end == len(list); whole != (err == nil) || whole != (version == "7") || whole != strings.Contains(out.String(), `"BOOKMARK","object":{"kind":"Thing"`) {
			t.Fatalf("%s gives %v and %s", list[:end], err, &out)
		}
	}
}
