package server

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
)

// Route describes a front-proxy that sends requests for the resource here, and not to kcp. Its zero value is none.
type Route struct {
	// Identity is that of the resource's export.
	Identity string
	// HasCopies says that kcp stores the objects of each workspace that cannot be served here.
	HasCopies bool
}

// atKCP returns the resource's other name in kcp, which the front-proxy's mapping does not match.
func (r Route) atKCP(served *resource) string { return served.Resource + ":" + r.Identity }

// maxRedirectedWatch brings a watcher back soon, as the copies are deleted once the workspace can be served.
const maxRedirectedWatch = 30

// answerProbe tells whether users whom only the sender knows could be served.
func (s *Server) answerProbe(w http.ResponseWriter, req *http.Request) error {
	if s.config.Ready() != nil {
		return errUndisclosed
	}
	w.Header().Set(s.config.ProbeHeader, strconv.FormatBool(s.gate.frontProxy.sent(req)))
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// redirect sends a request that failed back to kcp, if the workspace has copies for that reason. So the route takes the list from nobody.
// kcp then checks the caller's access. Otherwise it returns the error.
func (s *Server) redirect(w http.ResponseWriter, c *call, cause error) error {
	_, withheld := errors.AsType[WithheldError](cause)
	unconfirmed := apierrors.IsTooManyRequests(cause) && !s.config.Workspaces.MayResolve(c.workspace)
	r := s.config.Route()
	if !r.HasCopies || (!withheld && !unconfirmed) || !s.isFor(c.info) || s.config.Ready() != nil || !s.gate.frontProxy.sent(c.req) {
		return cause
	}
	query := c.req.URL.Query()
	// kcp would wait for such a version for good.
	if v, err := strconv.ParseUint(query.Get("resourceVersion"), 10, 64); err == nil && version(v).isOwn() {
		return errVersionExpired
	}
	// Without a number, or with 0, kcp would choose up to an hour.
	seconds, _ := strconv.Atoi(query.Get("timeoutSeconds"))
	if c.info.Verb == "watch" && (seconds <= 0 || seconds > maxRedirectedWatch) {
		query.Set("timeoutSeconds", strconv.Itoa(maxRedirectedWatch))
	}
	target := url.URL{Path: c.workspace.RequestPath() + strings.Replace(c.req.URL.Path, "/"+s.resource.Resource, "/"+r.atKCP(s.resource), 1), RawQuery: query.Encode()}
	w.Header().Set("Location", target.String())
	// The body is for a client that follows no redirect.
	responsewriters.WriteRawJSON(http.StatusTemporaryRedirect, statusOf(cause), w)
	return nil
}
