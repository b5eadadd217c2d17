package server

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/felixge/httpsnoop"
	"github.com/kcp-dev/logicalcluster/v3"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
)

var requestInfos = &request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// call is a request to a workspace.
type call struct {
	workspace logicalcluster.Path
	// req has the path within the workspace.
	req  *http.Request
	info *request.RequestInfo
}

// handle takes what follows the prefix in the request's path.
func (s *Server) handle(w http.ResponseWriter, req *http.Request, rest string) {
	ctx := propagation.TraceContext{}.Extract(req.Context(), propagation.HeaderCarrier(req.Header))
	ctx, span := otel.Tracer("souk").Start(ctx, s.config.Name, trace.WithSpanKind(trace.SpanKindServer))
	defer span.End()

	c, err := parseCall(req.WithContext(ctx), rest)
	outcome := httpsnoop.CaptureMetricsFn(w, func(w http.ResponseWriter) {
		if err == nil {
			err = s.serve(w, c)
		}
		if err != nil && c != nil {
			err = s.redirect(w, c, err)
		}
		if err != nil {
			writeError(w, err)
		}
	})
	span.SetAttributes(attribute.String("verb", c.verb()), attribute.Int("http.response.status_code", outcome.Code))
	observeRequest(s.config.Name, c.verb(), outcome)
}

// parseCall takes apart what follows /clusters/ in a request's path.
func parseCall(req *http.Request, rest string) (*call, error) {
	workspace, path, _ := strings.Cut(rest, "/")
	c := &call{workspace: logicalcluster.NewPath(workspace), req: req}
	if !c.workspace.IsValid() {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("%q is neither a workspace path, such as root:orgs:acme, nor a logical cluster's name", workspace))
	}
	url := *req.URL
	url.Path, url.RawPath = "/"+strings.TrimSuffix(path, "/"), ""
	req.URL = &url

	var err error
	if c.info, err = requestInfos.NewRequestInfo(req); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return c, nil
}

// verb names the call for metrics, from a fixed set.
func (c *call) verb() string {
	switch {
	case c == nil || c.req.Method != http.MethodGet:
		return "other"
	case !c.info.IsResourceRequest:
		return "discovery"
	default:
		return c.info.Verb
	}
}

// enter checks that the caller may enter a workspace, bound or not, and that it has not reached a limit.
func (s *Server) enter(ctx context.Context, who caller, workspace logicalcluster.Path, isWatch bool) (leave func(), err error) {
	if workspace == logicalcluster.Wildcard {
		return func() {}, s.gate.authenticate(ctx, who)
	}
	cluster, found, err := s.gate.locate(ctx, who, workspace)
	if err != nil || !found {
		return func() {}, err
	}
	return s.limiter.enter(cluster, isWatch)
}

func (s *Server) serve(w http.ResponseWriter, c *call) error {
	ctx, info := c.req.Context(), c.info
	if c.req.Header.Get(s.config.ProbeHeader) != "" {
		return s.answerProbe(w, c.req)
	}
	who, err := s.gate.identify(c.req)
	if err != nil {
		return err
	}
	q, queryErr := s.resource.parseQuery(c.req)
	want := permission{verb: info.Verb, name: info.Name}
	if queryErr == nil && q.Watch {
		want.verb = "watch"
	}
	leave, err := s.enter(ctx, who, c.workspace, want.verb == "watch")
	if err != nil {
		return err
	}
	defer leave()
	switch {
	case c.req.Method != http.MethodGet:
		return failure(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed, "this API is read-only"+s.config.ReadOnlyAdvice)
	case !info.IsResourceRequest:
		return s.discovery.serve(w, c.req)
	case c.workspace == logicalcluster.Wildcard:
		return errWildcard
	}

	cluster, err := s.gate.admit(ctx, who, c.workspace, want)
	switch {
	case err != nil:
		return err
	case s.isForSubresource(info):
		return s.getSubresource(w, c, cluster)
	case !s.isFor(info):
		return errNoSuchPath
	case queryErr != nil:
		return queryErr
	}

	switch want.verb {
	case "get":
		return s.get(w, c.req, cluster, info.Name, q)
	case "list":
		return s.list(w, c.req, cluster, q)
	case "watch":
		if info.Name != "" {
			q.filter.fields = fields.AndSelectors(q.filter.fields, fields.OneTermEqualSelector(nameField, info.Name))
		}
		return s.watch(w, c.req, cluster, q, func(ctx context.Context) error {
			_, err := s.gate.admit(ctx, who, cluster.Path(), want)
			return err
		})
	default:
		return errNoSuchPath
	}
}

// isFor reports whether a request is for the served resource, and not for a subresource.
func (s *Server) isFor(info *request.RequestInfo) bool {
	return s.isBelow(info) && info.Subresource == ""
}

func (s *Server) isBelow(info *request.RequestInfo) bool {
	return info.APIGroup == s.resource.Group && info.APIVersion == s.resource.Version && info.Resource == s.resource.Resource && info.Namespace == ""
}
