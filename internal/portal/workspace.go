package portal

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/tenant"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/portal/session"
)

// maxSaved bounds what the portal holds in memory for one download.
const maxSaved = 32 << 20

// configFor reaches a workspace with a user's token.
func (s *server) configFor(token, workspace string) *rest.Config {
	return &rest.Config{Host: s.upstreams["kcp"].JoinPath("clusters", workspace).String(), Transport: s.kcp.Transport, BearerToken: token, QPS: -1, Timeout: requestTimeout}
}

// asUser reaches the workspace in a request's path.
func (s *server) asUser(req *http.Request, own *session.Session) (*rest.Config, error) {
	if !isWorkspace(req.PathValue("workspace")) {
		return nil, failure(http.StatusBadRequest, "the workspace must be a path such as %s:acme", s.organizations)
	}
	token, err := own.Token()
	return s.configFor(token, req.PathValue("workspace")), err
}

// fromKCP passes on kcp's answers, and keeps other causes from the user.
func fromKCP(err error) error {
	if _, answered := errors.AsType[*apierrors.StatusError](err); answered || err == nil {
		return err
	} else if errors.Is(err, tenant.ErrKeptOut) {
		return failure(http.StatusForbidden, "%v", err)
	}
	return unreachable("kcp", err)
}

// inWorkspace serves what the pages share with the command line.
func (s *server) inWorkspace(handle func(*http.Request, *tenant.Client) (any, error)) endpoint {
	return s.signedIn(func(_ http.ResponseWriter, req *http.Request, own *session.Session) (any, error) {
		config, err := s.asUser(req, own)
		if err != nil {
			return nil, err
		}
		c, err := tenant.Open(config)
		if err != nil {
			return nil, fromKCP(err)
		}
		answer, err := handle(req, c)
		return answer, fromKCP(err)
	})
}

// syncViewer updates the Viewer role, and for PUT also makes it.
func syncViewer(req *http.Request, c *tenant.Client) (any, error) {
	return struct{}{}, c.SyncViewer(req.Context(), req.Method == http.MethodPut)
}

// standIns returns an entry for each binding that stays installed if its own goes, by the name of that one.
func standIns(req *http.Request, c *tenant.Client) (any, error) {
	type standIn struct {
		For   string                        `json:"for"`
		Entry *marketplace.MarketplaceEntry `json:"entry"`
	}
	bindings, err := c.Bindings(req.Context())
	all := []standIn{}
	for _, binding := range bindings {
		if binding.Dangling() {
			all = append(all, standIn{Entry: tenant.StandIn(binding)})
		} else if tenant.Outlasts(binding) {
			all = append(all, standIn{binding.Entry, tenant.StandIn(binding)})
		}
	}
	return all, err
}

// saveObjects returns the objects that go with a binding as YAML, and how many there are of each resource.
func saveObjects(req *http.Request, c *tenant.Client) (any, error) {
	bindings, err := c.Bindings(req.Context())
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(bindings, func(b *kcpapi.Binding) bool { return b.Name == req.PathValue("name") })
	if i < 0 {
		return nil, failure(http.StatusNotFound, "this is no longer installed")
	}
	var text bytes.Buffer
	saved, err := c.Save(req.Context(), bindings[i], &bounded{&text, maxSaved})
	counts := map[string]int{}
	for _, loss := range saved {
		counts[loss.Resource.String()] = loss.Count
	}
	return map[string]any{"yaml": text.String(), "counts": counts}, err
}

type bounded struct {
	to   io.Writer
	left int
}

func (b *bounded) Write(data []byte) (int, error) {
	b.left -= len(data)
	if b.left < 0 {
		return 0, failure(http.StatusRequestEntityTooLarge, "the portal saves up to %d MiB; use `souk marketplace uninstall --save`", maxSaved>>20)
	}
	return b.to.Write(data)
}
