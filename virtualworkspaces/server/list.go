package server

import (
	"encoding/base64"
	"encoding/json"
	"net/http"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// page is the answer to a list.
type page struct {
	items   []item
	version version
	// next is the continue token, if more objects match.
	next string
	// remaining is how many more do. As in Kubernetes, it is not counted under a selector.
	remaining int
}

// continueToken names content, not a process, so any replica that has or
// recently had the same content can go on from it.
type continueToken struct {
	Version version `json:"rv"`
	Digest  uint64  `json:"digest"`
	After   string  `json:"after"`
}

func (s *Server) get(w http.ResponseWriter, req *http.Request, cluster logicalcluster.Name, name string, q *query) error {
	h, _, err := s.store.read(cluster)
	if err != nil {
		return err
	}
	i, found := search(h.items, name)
	// A client may pass on the version of the very object that it holds.
	if _, err := q.locate(h); err != nil && (!found || h.items[i].version.String() != q.ResourceVersion) {
		return err
	}
	if !found {
		return apierrors.NewNotFound(s.resource.GroupResource(), name)
	}
	s.respondObject(w, req, q.format, h.items[i])
	return nil
}

func (s *Server) list(w http.ResponseWriter, req *http.Request, cluster logicalcluster.Name, q *query) error {
	h, _, err := s.store.read(cluster)
	if err != nil {
		return err
	}
	p, err := h.page(q)
	if err != nil {
		return err
	}
	s.respondList(w, req, q.format, p)
	return nil
}

func (h history) page(q *query) (page, error) {
	at, items, err := h.start(q)
	if err != nil {
		return page{}, err
	}
	p := page{version: at.version}
	unfiltered := q.filter.empty()
	if unfiltered && (q.Limit <= 0 || q.Limit >= int64(len(items))) {
		p.items = items
		return p, nil
	}
	for i, it := range items {
		if !q.filter.matches(it.Object) {
			continue
		}
		if q.Limit > 0 && int64(len(p.items)) == q.Limit {
			p.next = base64.RawURLEncoding.EncodeToString(mustJSON(continueToken{at.version, at.digest, p.items[len(p.items)-1].name}))
			if unfiltered {
				p.remaining = len(items) - i
			}
			break
		}
		p.items = append(p.items, it)
	}
	return p, nil
}

// start returns the state that a list is of, and its objects from where the list begins.
func (h history) start(q *query) (state, []item, error) {
	if q.Continue == "" {
		n, err := q.locate(h)
		if err != nil {
			return state{}, nil, err
		}
		// Kubernetes also reads a version with a limit and no match as Exact.
		if q.pinned() && (q.ResourceVersionMatch == metav1.ResourceVersionMatchExact || (q.ResourceVersionMatch == "" && q.Limit > 0)) {
			return h.stateAt(n), h.itemsAt(n), nil
		}
		return h.current(), h.items, nil
	}

	if q.pinned() {
		return state{}, nil, apierrors.NewBadRequest("resourceVersion: leave it out when using continue")
	}
	var token continueToken
	data, err := base64.RawURLEncoding.DecodeString(q.Continue)
	if err != nil || json.Unmarshal(data, &token) != nil {
		return state{}, nil, errTokenExpired
	}
	n, ok := h.find(token.Version)
	if !ok || h.stateAt(n).digest != token.Digest {
		return state{}, nil, errTokenExpired
	}
	items := h.itemsAt(n)
	i, found := search(items, token.After)
	if !found {
		return state{}, nil, errTokenExpired
	}
	return state{token.Version, token.Digest}, items[i+1:], nil
}
