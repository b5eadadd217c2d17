package marketplace

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"
	"sync"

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

// source encodes the catalog's entries. A listing's spec is encoded once, when it is first sent, and shared by every workspace's entry.
type source struct {
	catalog *catalog.Catalog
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
	objects := catalog.Merge(view, available, func(entry catalog.Entry) *server.Object {
		object, err := encode(entry)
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
		var err error
		if objects[i], err = encodeOnce(set.Available(listing)); err != nil {
			return nil, err
		}
	}
	set.Encoded.Store(objects)
	return objects, nil
}

// encodeOnce shares a plain entry's object among all sets.
func encodeOnce(entry catalog.Entry) (*server.Object, error) {
	if !entry.IsPlain() {
		return encode(entry)
	}
	if entry.Encoded.Load() == nil {
		object, err := encode(entry)
		if err != nil {
			return nil, err
		}
		entry.Encoded.CompareAndSwap(nil, object)
	}
	return entry.Encoded.Load().(*server.Object), nil
}

func encode(entry catalog.Entry) (*server.Object, error) {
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
	// A history keeps the object, which must not keep the listing.
	before, after, spec := []byte(head), append([]byte(`,"status":`), status...), entry.JSON
	return server.NewObject(server.Content{
		Meta: entry.Meta(),
		Body: server.Body{
			Pieces: sync.OnceValue(func() [][]byte { return slices.Concat([][]byte{before}, spec(), [][]byte{after}) }),
			Size:   len(before) + entry.Size + len(after),
			Sum:    sha256.Sum256(slices.Concat(before, entry.Sum[:], after)),
		},
		Cells: []any{
			entry.Spec.DisplayName, entry.Spec.ProviderMetadata.Spec.DisplayName, entry.Spec.Lifecycle, entry.Status.Phase,
			server.Cell(entry.BindingName), server.Cell(entry.Status.Message),
		},
		Fields: fields.Set{phaseField: string(entry.Status.Phase), lifecycleField: string(entry.Spec.Lifecycle)},
	})
}
