package lookup

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/tenant"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/status"
	"github.com/souk-project/souk/internal/lookup/directory"
)

// userTokenHeader carries the end user's token for the cluster's kcp.
const userTokenHeader = "X-Kcp-Token" //nolint:gosec // It is a header's name.

// target is what to install, and where.
type target struct {
	Cluster   string `json:"cluster"`
	Entry     string `json:"entry"`
	Workspace string `json:"workspace"`
}

func targetOf(query url.Values) target {
	return target{query.Get("cluster"), query.Get("entry"), query.Get("workspace")}
}

// visit is one request's work in a workspace, as the end user.
type visit struct {
	*tenant.Client
	scope
	cluster directory.Cluster
	asked   target
}

// enter checks a target, whose entry may be empty, and reaches its workspace.
func (s *server) enter(req *http.Request, in scope, asked target) (*visit, error) {
	path := logicalcluster.NewPath(asked.Workspace)
	userToken := strings.TrimSpace(req.Header.Get(userTokenHeader))
	switch {
	case asked.Cluster == "":
		return nil, errNoEntry
	case !path.IsValid() || path == logicalcluster.Wildcard:
		return nil, badRequest("workspace: must be a path, such as root:orgs:acme")
	case userToken == "":
		return nil, badRequest("send the end user's own kcp token in the header %s", userTokenHeader)
	}
	cluster, err := s.findCluster(in, asked)
	if err != nil {
		return nil, err
	}
	if cluster.Stale() {
		return nil, staleRefusal(cluster)
	}
	workspace, err := findWorkspace(in, cluster, path)
	if err != nil {
		return nil, err
	}
	// By the logical cluster's name, as the path may lead elsewhere by the time kcp follows it.
	asUser := kcpclient.InWorkspace(cluster.KCP, workspace.Path())
	asUser.BearerToken, asUser.Timeout = userToken, kcpTimeout
	c, err := tenant.Open(asUser)
	return &visit{c, in, cluster, asked}, refusalOf(err)
}

var errNoEntry = badRequest("set cluster and entry, as the list of entries gives them")

// findCluster gives one answer for a cluster that the tenant does not reach, and for one that does not exist.
func (s *server) findCluster(in scope, asked target) (directory.Cluster, error) {
	for _, cluster := range s.reached(in) {
		if cluster.Name == asked.Cluster {
			return cluster, nil
		}
	}
	if asked.Entry == "" {
		return directory.Cluster{}, refuse(http.StatusNotFound, "NoSuchWorkspace", "the tenant %s has no workspace in the cluster %q", in.tenant.Name, asked.Cluster)
	}
	return directory.Cluster{}, in.noSuchEntry(asked)
}

func staleRefusal(cluster directory.Cluster) error {
	return refuse(http.StatusServiceUnavailable, "ClusterStale", "the cluster %s cannot be reached now; try again later", cluster.Name).with("Retry-After", "10")
}

// findEntry gives one answer for what is hidden, and for what does not exist.
func (in scope) findEntry(cluster directory.Cluster, asked target) (*catalog.Listing, error) {
	if asked.Entry == "" {
		return nil, errNoEntry
	}
	if listing := cluster.Catalog.Named(asked.Entry); listing != nil && in.shows(cluster, listing) {
		return listing, nil
	}
	return nil, in.noSuchEntry(asked)
}

func (in scope) noSuchEntry(asked target) error {
	return refuse(http.StatusNotFound, "NoSuchEntry", "the tenant %s has no entry %q in the cluster %q", in.tenant.Name, asked.Entry, asked.Cluster)
}

func findWorkspace(in scope, cluster directory.Cluster, path logicalcluster.Path) (logicalcluster.Name, error) {
	if !in.tenant.Has(path) {
		return "", refuse(http.StatusForbidden, "WrongWorkspace", "%s is not a workspace of the tenant %s", path, in.tenant.Name)
	}
	// A path can also start at a logical cluster's name, and so pass for another.
	name, known := cluster.Catalog.Resolve(path)
	if !known || cluster.Catalog.ConfirmedPath(name) != path {
		return "", refuse(http.StatusNotFound, "NoSuchWorkspace", "the cluster %s has no workspace whose confirmed path is %s", cluster.Name, path)
	}
	return name, nil
}

// refusalOf passes on what kcp has decided about the user.
func refusalOf(err error) error {
	said, byKCP := errors.AsType[*apierrors.StatusError](err)
	switch {
	case errors.Is(err, tenant.ErrObstacle) || errors.Is(err, tenant.ErrNeeded) || status.IsStale(err):
		return refuse(http.StatusConflict, "Obstacle", "%v", err)
	case apierrors.IsUnauthorized(err):
		return refuse(http.StatusUnauthorized, "BadKcpToken", "kcp does not accept the token in %s", userTokenHeader)
	case errors.Is(err, tenant.ErrKeptOut):
		return refuse(http.StatusForbidden, "RefusedByKcp", "kcp does not let the user into the workspace")
	case byKCP && (apierrors.IsForbidden(err) || apierrors.IsInvalid(err)):
		return refuse(http.StatusForbidden, "RefusedByKcp", "kcp refuses the user: %v", said)
	default:
		return err
	}
}
