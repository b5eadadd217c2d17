package contentconfig

import (
	"encoding/json"
	"slices"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/kcp-dev/sdk/apis/core"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/ui/navigation"
	"github.com/souk-project/souk/virtualworkspaces/server"
)

// source composes a workspace's navigation from objects that are each encoded once.
type source struct {
	tenants       *catalog.Catalog
	index         *navigation.Index[*encoding]
	entities      navigation.Entities
	organizations logicalcluster.Path
}

// encoding has an object under its own name, and under its alias. Each is made when first needed.
type encoding struct {
	named, aliased func() (*server.Object, error)
}

func (s *source) objects(cluster logicalcluster.Name) ([]*server.Object, error) {
	bindings, err := s.tenants.Bindings(cluster)
	if err != nil {
		return nil, err
	}
	entity := s.entities.Account
	if is, known := s.tenants.IsChildOf(cluster, s.organizations); !known {
		return nil, server.RetryLater("it is not known whether this workspace is an organization; if this lasts, the operator must run `souk install --root %s`", s.organizations)
	} else if is {
		entity = s.entities.Organization
	}

	items := s.index.For(cluster, bindings, entity)
	colliding := navigation.Colliding(items)
	objects := make([]*server.Object, len(items))
	for i, item := range items {
		encode := item.Value.named
		if colliding[item] {
			encode = item.Value.aliased
		}
		if objects[i], err = encode(); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(objects, server.ByName)
	return objects, nil
}

// itemOf returns nil for an object that is gone, or has no result, which a portal cannot cope with. One that is over the budget has none here.
func (s *source) itemOf(cc *ui.ContentConfiguration) *navigation.Item[*encoding] {
	if cc == nil || cc.Status.ConfigurationResult == "" {
		return nil
	}
	body := sync.OnceValues(func() (server.Body, error) {
		data, err := json.Marshal(map[string]any{"spec": cc.Spec, "status": cc.Status})
		if err != nil {
			return server.Body{}, err
		}
		return server.NewBody(data[1 : len(data)-1]), nil
	})
	under := func(name func() string) func() (*server.Object, error) {
		return sync.OnceValues(func() (*server.Object, error) {
			encoded, err := body()
			if err != nil {
				return nil, err
			}
			return server.NewObject(server.Content{Meta: servedMeta(cc, name()), Body: encoded, Cells: cells(cc)})
		})
	}
	item := navigation.NewItem(cc, s.entities, &encoding{named: under(func() string { return cc.Name })})
	item.Value.aliased = under(item.Alias)
	return item
}

func servedMeta(cc *ui.ContentConfiguration, name string) metav1.ObjectMeta {
	served := kcpapi.PublicMeta(cc.ObjectMeta)
	// An author could write either of these.
	delete(served.Annotations, core.LogicalClusterPathAnnotationKey)
	delete(served.Annotations, ui.OriginalNameAnnotation)
	served.Name = name
	if name != cc.Name {
		metav1.SetMetaDataAnnotation(&served, ui.OriginalNameAnnotation, cc.Name)
	}
	return served
}

func cells(cc *ui.ContentConfiguration) []any {
	condition := func(kind string) metav1.Condition {
		return ptr.Deref(meta.FindStatusCondition(cc.Status.Conditions, kind), metav1.Condition{})
	}
	status := func(kind string) any { return server.Cell(string(condition(kind).Status)) }
	return []any{status(ui.ConditionReady), status(ui.ConditionValid), status(ui.ConditionWarnings), server.Cell(condition(ui.ConditionReady).Message)}
}
