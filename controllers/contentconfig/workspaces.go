package contentconfig

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/ui/luigi"
	"github.com/souk-project/souk/internal/ui/navigation"
)

// exportClusterField indexes APIBindings by the workspace of their export.
const exportClusterField = "status.apiExportClusterName"

func exportClusterOf(binding client.Object) []string {
	return []string{kcpapi.BindingOf(binding).ExportCluster.String()}
}

// entityTypes are those that an object's stored result defines.
type entityTypes struct {
	result string
	labels map[string]string
	// defined parses on first use, as event handlers must not.
	defined func() []string
}

// workspaces knows which entity types each workspace can see, also from the content of others.
type workspaces struct {
	version  kcpapi.Version
	platform logicalcluster.Name
	entities navigation.Entities
	index    *navigation.Index[entityTypes]

	fleets      []*fleet.Fleet
	controllers []*fleet.Controller
}

func (w *workspaces) enqueue(clusters ...logicalcluster.Name) {
	for _, controller := range w.controllers {
		controller.Enqueue(clusters...)
	}
}

func (w *workspaces) setContent(cluster logicalcluster.Name, name string, cc *ui.ContentConfiguration) {
	var (
		old, next entityTypes
		item      *navigation.Item[entityTypes]
	)
	if known := w.index.Get(cluster, name); known != nil {
		old = known.Value
	}
	if cc != nil {
		result := cc.Status.ConfigurationResult
		next = entityTypes{result, cc.Labels, old.defined}
		if result != old.result || old.defined == nil {
			next.defined = sync.OnceValue(func() []string { return luigi.DefinedBy(result) })
		}
		item = navigation.NewItem(cc, w.entities, next)
	}
	shared := w.index.Set(cluster, name, item)
	w.enqueue(cluster)
	changed := old.result != next.result || !maps.Equal(old.labels, next.labels)
	if shared && changed && (luigi.MayDefine(old.result) || luigi.MayDefine(next.result)) {
		w.enqueueConsumers(cluster)
	}
}

func (w *workspaces) setMember(cluster logicalcluster.Name, membership *kcpapi.Binding) {
	if w.index.SetMember(cluster, membership) {
		w.enqueueConsumers(cluster)
	}
}

// enqueueConsumers enqueues the workspaces that can get a workspace's content.
func (w *workspaces) enqueueConsumers(origin logicalcluster.Name) {
	for i, members := range w.fleets {
		w.controllers[i].EnqueueAll(func() (consumers []logicalcluster.Name) {
			if origin == w.platform {
				return members.Members()
			}
			bindings, err := w.version.ListBindings(context.Background(), members, client.MatchingFields{exportClusterField: origin.String()})
			if err != nil {
				log.Log.Error(err, "Cannot read APIBindings from the cache")
			}
			for _, binding := range bindings {
				consumers = append(consumers, binding.Cluster)
			}
			return consumers
		})
	}
}

// surroundings returns what the warnings in a workspace depend on. It takes the entity types of results there that may not be stored yet.
func (w *workspaces) surroundings(ctx context.Context, c client.Reader, cluster logicalcluster.Name, fresh []string) (surroundings, error) {
	s := surroundings{entities: w.entities, defined: fresh, place: navigation.Place{Platform: cluster == w.platform}}
	bindings, err := w.version.ListBindings(ctx, c)
	if err != nil {
		return s, err
	}
	exports := w.version.NewExportList()
	if err := c.List(ctx, exports); err != nil {
		return s, err
	}
	err = meta.EachListItem(exports, func(export runtime.Object) error {
		s.place.Exports = append(s.place.Exports, export.(client.Object).GetName())
		return nil
	})
	slices.Sort(s.place.Exports)
	if membership := w.index.Membership(cluster); membership != nil {
		s.place.KnowsExports = membership.Shows(catalog.ExportsClaim)
	}
	for _, item := range slices.Concat(w.index.In(cluster), w.index.For(cluster, bindings, w.entities.Both()...)) {
		s.defined = append(s.defined, item.Value.defined()...)
	}
	slices.Sort(s.defined)
	s.defined = slices.Compact(s.defined)
	return s, err
}
