package server

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// Subresource returns a part of an object that is too large for lists, to be sent as JSON. It also gets what follows its own name in the path.
type Subresource func(ctx context.Context, name, rest string) (any, error)

func (s *Server) isForSubresource(info *request.RequestInfo) bool {
	return s.isBelow(info) && info.Verb == "get" && s.config.Subresources[info.Subresource] != nil
}

func (s *Server) getSubresource(w http.ResponseWriter, c *call, cluster logicalcluster.Name) error {
	h, _, err := s.store.read(cluster)
	if err != nil {
		return err
	}
	if _, found := search(h.items, c.info.Name); !found {
		return apierrors.NewNotFound(s.resource.GroupResource(), c.info.Name)
	}
	ctx, cancel := context.WithTimeout(c.req.Context(), responseTimeout)
	defer cancel()
	// The first three parts are the resource, the name and the subresource.
	body, err := s.config.Subresources[c.info.Subresource](ctx, c.info.Name, strings.Join(c.info.Parts[3:], "/"))
	if err != nil {
		return err
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(responseTimeout))
	responsewriters.WriteRawJSON(http.StatusOK, body, w)
	return nil
}
