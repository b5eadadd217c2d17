package fleet

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

const exportPath = "/services/apiexport/home/offers"

// shardServer answers lists, and watches that report nothing. So every change reaches a fleet as after an outage, by a new list.
// The specs in test/e2e cover what depends on kcp itself.
type shardServer struct {
	url string

	mu        sync.Mutex
	version   int
	bindings  []apisv1alpha1.APIBinding
	offerings []marketplace.Offering
	// changed ends the open watches.
	changed chan struct{}
	paths   sets.Set[string]
}

func newShardServer(t *testing.T) *shardServer {
	s := &shardServer{changed: make(chan struct{}), paths: sets.New[string]()}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL + exportPath
	return s
}

func in(cluster, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, ResourceVersion: "1", Annotations: map[string]string{logicalcluster.AnnotationKey: cluster}}
}

func typeOf(version schema.GroupVersion, kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: version.String(), Kind: kind}
}

func bindingIn(cluster string) apisv1alpha1.APIBinding {
	return apisv1alpha1.APIBinding{
		TypeMeta:   typeOf(apisv1alpha1.SchemeGroupVersion, "APIBinding"),
		ObjectMeta: in(cluster, "own"),
		Spec:       apisv1alpha1.APIBindingSpec{Reference: apisv1alpha1.BindingReference{Export: &apisv1alpha1.ExportBindingReference{Name: "offers"}}},
		Status:     apisv1alpha1.APIBindingStatus{Phase: apisv1alpha1.APIBindingPhaseBound, APIExportClusterName: "home"},
	}
}

// set takes the members, and each offering as CLUSTER/NAME.
func (s *shardServer) set(members []string, offerings ...string) *shardServer {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bindings, s.offerings = nil, nil
	for _, cluster := range members {
		s.bindings = append(s.bindings, bindingIn(cluster))
	}
	for _, key := range offerings {
		cluster, name, _ := strings.Cut(key, "/")
		s.offerings = append(s.offerings, marketplace.Offering{
			TypeMeta: typeOf(marketplace.GroupVersion, "Offering"), ObjectMeta: in(cluster, name), Spec: marketplace.OfferingSpec{APIExportName: name, ProviderMetadataName: "large"},
		})
	}
	s.version++
	close(s.changed)
	s.changed = make(chan struct{})
	return s
}

func (s *shardServer) asked() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sets.List(s.paths)
}

func (s *shardServer) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	s.mu.Lock()
	s.paths.Insert(strings.TrimPrefix(req.URL.Path, exportPath))
	list, changed := metav1.ListMeta{ResourceVersion: strconv.Itoa(s.version)}, s.changed
	offerings := s.offerings
	// None has a label.
	if req.URL.Query().Get("labelSelector") != "" {
		offerings = nil
	}
	body := map[string]any{
		"apibindings": apisv1alpha1.APIBindingList{TypeMeta: typeOf(apisv1alpha1.SchemeGroupVersion, "APIBindingList"), ListMeta: list, Items: s.bindings},
		"offerings":   marketplace.OfferingList{TypeMeta: typeOf(marketplace.GroupVersion, "OfferingList"), ListMeta: list, Items: offerings},
	}[path.Base(req.URL.Path)]
	s.mu.Unlock()

	w.Header().Set("Content-Type", "application/json")
	switch query := req.URL.Query(); {
	case query.Has("sendInitialEvents"):
		w.WriteHeader(http.StatusUnprocessableEntity)
	case query.Has("watch"):
		if query.Get("resourceVersion") == list.ResourceVersion {
			select {
			case <-changed:
			case <-req.Context().Done():
			}
		}
		_, _ = io.WriteString(w, `{"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Expired", "code": 410}}`)
	case body == nil:
		w.WriteHeader(http.StatusNotFound)
	default:
		_ = json.NewEncoder(w).Encode(body)
	}
}
