package server

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	impersonationfilter "k8s.io/apiserver/pkg/endpoints/filters/impersonation"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/transport"
)

// scopesKey is the extra with which kcp confines a user to a workspace.
const scopesKey = "authentication.kcp.io/scopes"

func impersonation(header http.Header) http.Header {
	as := http.Header{}
	for key, values := range header {
		if strings.HasPrefix(key, "Impersonate-") {
			as[key] = values
		}
	}
	return as
}

// impersonated returns the user as whom kcp would serve a request with some headers, or nil if it would refuse them.
// Kubernetes' own filter reads the headers. kcp adds that nobody gains one of its special groups, nor rights in another workspace.
func impersonated(ctx context.Context, caller user.Info, as http.Header, cluster logicalcluster.Name, allows func(user.Info, *authorizationv1.ResourceAttributes) bool) user.Info {
	if len(as) == 0 {
		return caller
	}
	isMaster := slices.Contains(caller.GetGroups(), user.SystemPrivilegedGroup)
	for _, group := range as.Values(transport.ImpersonateGroupHeader) {
		special := group == user.SystemPrivilegedGroup || strings.HasPrefix(group, "system:kcp:")
		if special && !isMaster && !slices.Contains(caller.GetGroups(), group) {
			return nil
		}
	}
	authz := authorizer.AuthorizerFunc(func(_ context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
		if allows(caller, &authorizationv1.ResourceAttributes{
			Verb: a.GetVerb(), Group: a.GetAPIGroup(), Version: a.GetAPIVersion(), Resource: a.GetResource(), Subresource: a.GetSubresource(), Namespace: a.GetNamespace(), Name: a.GetName(),
		}) {
			return authorizer.DecisionAllow, "", nil
		}
		return authorizer.DecisionDeny, "", nil
	})
	var who user.Info
	take := http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) { who, _ = request.UserFrom(req.Context()) })
	req := (&http.Request{URL: &url.URL{}, Header: as.Clone()}).WithContext(request.WithUser(ctx, caller))
	impersonationfilter.WithImpersonation(take, authz, scheme.Codecs).ServeHTTP(httptest.NewRecorder(), req)
	if who != nil && !isMaster {
		who.GetExtra()[scopesKey] = append(who.GetExtra()[scopesKey], "cluster:"+cluster.String())
	}
	return who
}
