package lookup

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/log"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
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

type installRequest struct {
	target
	AcceptedClaims []acceptedClaim `json:"acceptedClaims"`
}

// installation is the state of an entry in one workspace.
type installation struct {
	target
	APIBindingName   string                       `json:"apiBindingName"`
	Phase            marketplace.Phase            `json:"phase"`
	Reason           string                       `json:"reason,omitempty"`
	Message          string                       `json:"message,omitempty"`
	Claims           []marketplace.ClaimStatus    `json:"claims"`
	UnacceptedClaims []marketplace.ClaimReference `json:"unacceptedClaims"`
}

// locate returns a target's listing, and how to reach its workspace as the end user.
func (s *server) locate(req *http.Request, in scope, asked target) (*catalog.Listing, *rest.Config, error) {
	path := logicalcluster.NewPath(asked.Workspace)
	userToken := strings.TrimSpace(req.Header.Get(userTokenHeader))
	switch {
	case asked.Cluster == "" || asked.Entry == "":
		return nil, nil, badRequest("set cluster and entry, as the list of entries gives them")
	case !path.IsValid() || path == logicalcluster.Wildcard:
		return nil, nil, badRequest("workspace: must be a path, such as root:orgs:acme")
	case userToken == "":
		return nil, nil, badRequest("send the end user's own kcp token in the header %s", userTokenHeader)
	}
	cluster, listing, err := s.findEntry(in, asked)
	if err != nil {
		return nil, nil, err
	}
	workspace, err := findWorkspace(in, cluster, path)
	if err != nil {
		return nil, nil, err
	}
	// By the logical cluster's name, as the path may lead elsewhere by the time kcp follows it.
	asUser := kcpclient.InWorkspace(cluster.KCP, workspace.Path())
	asUser.BearerToken, asUser.Timeout = userToken, kcpTimeout
	return listing, asUser, nil
}

func describeInstallation(ctx context.Context, c *tenant.Client, asked target, listing *catalog.Listing) (installation, error) {
	name, now, err := c.Status(ctx, &listing.Spec.APIExport)
	return installation{asked, name, now.Phase, now.Reason, now.Message, orEmpty(now.Claims), orEmpty(now.UnacceptedClaims)}, refusalOf(err)
}

func (s *server) getInstallation(req *http.Request, in scope) (any, error) {
	query := req.URL.Query()
	asked := target{query.Get("cluster"), query.Get("entry"), query.Get("workspace")}
	listing, asUser, err := s.locate(req, in, asked)
	if err != nil {
		return nil, err
	}
	c, err := tenant.Open(asUser)
	if err != nil {
		return nil, refusalOf(err)
	}
	return describeInstallation(req.Context(), c, asked, listing)
}

func (s *server) install(req *http.Request, in scope) (any, error) {
	var asked installRequest
	if err := decode(req, &asked); err != nil {
		return nil, err
	}
	if asked.AcceptedClaims == nil {
		return nil, badRequest("acceptedClaims: list those of the entry's spec.apiExport.spec.permissionClaims that the user accepts, or [] for none")
	}
	listing, asUser, err := s.locate(req, in, asked.target)
	if err != nil {
		return nil, err
	}
	entry := entryOf(listing)
	if entry.Spec.APIExport.Spec.PermissionClaims, err = chosen(listing.Spec.APIExport.Spec.PermissionClaims, asked.AcceptedClaims); err != nil {
		return nil, err
	}
	c, err := tenant.Open(asUser)
	if err != nil {
		return nil, refusalOf(err)
	}

	ctx, cancel := context.WithTimeout(req.Context(), kcpTimeout)
	defer cancel()
	var plan *tenant.Plan
	// Of two requests that race, the loser finds the winner's binding.
	err = retry.OnError(retry.DefaultRetry, status.IsStale, func() (err error) {
		if plan, err = c.PlanInstall(ctx, entry); err != nil {
			return err
		}
		plan.Claims = slices.DeleteFunc(plan.Claims, func(claim marketplace.PermissionClaim) bool {
			return plan.Widens(claim) && !spellsOut(asked.AcceptedClaims, claim)
		})
		plan.Annotate(lookup.ClientAnnotation, in.Name)
		plan.Annotate(lookup.UserAnnotation, in.Spec.User)
		return c.Write(ctx, plan)
	})
	if err != nil {
		return nil, refusalOf(err)
	}
	if plan.Creates() {
		log.Log.Info("Installed an entry", "client", in.Name, "user", in.Spec.User, "tenant", in.tenant.Name, "installation", asked.Cluster, "entry", asked.Entry, "workspace", asked.Workspace)
	}
	done, err := describeInstallation(ctx, c, asked.target, listing)
	if plan.Creates() {
		return created{done}, err
	}
	return done, err
}

// findEntry gives one answer for what is hidden, and for what does not exist.
func (s *server) findEntry(in scope, asked target) (directory.Cluster, *catalog.Listing, error) {
	for _, cluster := range s.reached(in) {
		if cluster.Name != asked.Cluster {
			continue
		} else if cluster.Stale() {
			return cluster, nil, refuse(http.StatusServiceUnavailable, "ClusterStale", "the cluster %s cannot be reached now; try again later", cluster.Name).with("Retry-After", "10")
		}
		shown := in.shown(cluster)
		if i := slices.IndexFunc(shown, func(l *catalog.Listing) bool { return l.Name == asked.Entry }); i >= 0 {
			return cluster, shown[i], nil
		}
	}
	return directory.Cluster{}, nil, refuse(http.StatusNotFound, "NoSuchEntry", "the tenant %s has no entry %q in the cluster %q", in.tenant.Name, asked.Entry, asked.Cluster)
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
	case errors.Is(err, tenant.ErrObstacle) || status.IsStale(err):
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
