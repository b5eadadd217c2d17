package marketplace

import (
	"encoding/json"
	"errors"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/virtualworkspaces/server"
)

// The fields that can be selected on, besides metadata.name.
const (
	phaseField     = "status.phase"
	lifecycleField = "spec.lifecycle"
)

// source encodes the catalog's entries. A listing's spec, which may hold a
// large icon, is encoded once and shared by every workspace's entry.
type source struct {
	catalog *catalog.Catalog
}

type encoding struct {
	// spec lacks its opening brace, so that apiBindingName can go first.
	spec      server.Fragment
	available *server.Object
}

func (s *source) objects(cluster logicalcluster.Name) ([]*server.Object, error) {
	view, err := s.catalog.View(cluster)
	if err != nil {
		return nil, err
	}
	available, err := availableOn(view.ListingSet)
	if err != nil {
		return nil, err
	}
	var errs []error
	objects := catalog.Merge(view, available, func(entry catalog.Entry) (object *server.Object) {
		shared, err := encodingOf(entry.Listing)
		if err == nil {
			object, err = encode(entry, shared.spec)
		}
		errs = append(errs, err)
		return object
	})
	return objects, errors.Join(errs...)
}

func availableOn(set *catalog.ListingSet) ([]*server.Object, error) {
	if known, ok := set.Encoded.Load().([]*server.Object); ok {
		return known, nil
	}
	objects := make([]*server.Object, len(set.Listings))
	for i, listing := range set.Listings {
		shared, err := encodingOf(listing)
		if err != nil {
			return nil, err
		}
		objects[i] = shared.available
	}
	set.Encoded.Store(objects)
	return objects, nil
}

func encodingOf(listing *catalog.Listing) (*encoding, error) {
	if known, ok := listing.Encoded.Load().(*encoding); ok {
		return known, nil
	}
	spec, err := json.Marshal(listing.Spec)
	if err != nil {
		return nil, err
	}
	e := &encoding{spec: server.NewFragment(spec[1:])}
	if e.available, err = encode(listing.Available(), e.spec); err != nil {
		return nil, err
	}
	listing.Encoded.CompareAndSwap(nil, e)
	return listing.Encoded.Load().(*encoding), nil
}

func encode(entry catalog.Entry, spec server.Fragment) (*server.Object, error) {
	head := `"spec":{`
	if entry.BindingName != "" {
		name, err := json.Marshal(entry.BindingName)
		if err != nil {
			return nil, err
		}
		head += `"apiBindingName":` + string(name) + ","
	}
	status, err := json.Marshal(entry.Status)
	if err != nil {
		return nil, err
	}
	return server.NewObject(server.Content{
		Meta: entry.Meta(),
		Body: []server.Fragment{server.NewFragment([]byte(head)), spec, server.NewFragment(append([]byte(`,"status":`), status...))},
		Cells: []any{
			entry.Spec.DisplayName, entry.Spec.ProviderMetadata.Spec.DisplayName, entry.Spec.Lifecycle, entry.Status.Phase,
			server.Cell(entry.BindingName), server.Cell(entry.Status.Message),
		},
		Fields: fields.Set{phaseField: string(entry.Status.Phase), lifecycleField: string(entry.Spec.Lifecycle)},
	})
}
