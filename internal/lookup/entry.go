package lookup

import (
	"context"
	"errors"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime/schema"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/lookup/directory"
)

// wholeEntry also has what is too large for a list.
type wholeEntry struct {
	entry
	Examples []marketplace.Example `json:"examples"`
}

// findAsked returns the entry that a request's query names, which may have further parameters. The cluster may be stale.
func (s *server) findAsked(req *http.Request, in scope, further ...string) (cluster directory.Cluster, _ *catalog.Listing, _ error) {
	query, err := parameters(req, append([]string{"cluster", "entry"}, further...)...)
	if err != nil {
		return cluster, nil, err
	}
	asked := targetOf(query)
	if asked.Cluster == "" || asked.Entry == "" {
		return cluster, nil, errNoEntry
	}
	if cluster, err = s.findCluster(in, asked); err != nil {
		return cluster, nil, err
	}
	if cluster.Catalog == nil {
		return cluster, nil, staleRefusal(cluster)
	}
	listing, err := in.findEntry(cluster, asked)
	return cluster, listing, err
}

func (s *server) getEntry(req *http.Request, in scope) (any, error) {
	cluster, listing, err := s.findAsked(req, in)
	if err != nil {
		return nil, err
	}
	return wholeEntry{in.describe(cluster, listing), orEmpty(cluster.Catalog.Examples(listing))}, nil
}

func (s *server) getSchema(req *http.Request, in scope) (any, error) {
	cluster, listing, err := s.findAsked(req, in, "resource")
	if err != nil {
		return nil, err
	}
	if cluster.Stale() {
		return nil, staleRefusal(cluster)
	}
	ctx, cancel := context.WithTimeout(req.Context(), kcpTimeout)
	defer cancel()
	resource := req.URL.Query().Get("resource")
	found, err := cluster.Schema(ctx, listing, schema.ParseGroupResource(resource))
	if errors.Is(err, feed.ErrNoSchema) {
		return nil, refuse(http.StatusNotFound, "NoSuchSchema", "the entry has no schema for the resource %q; name one of its spec.kinds, as RESOURCE.GROUP", resource)
	}
	return found, err
}
