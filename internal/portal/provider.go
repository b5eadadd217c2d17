package portal

import (
	"net/http"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/provider"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// consumers asks only the shards that the core's own slice names.
func (s *server) consumers(req *http.Request, c *provider.Client) (any, error) {
	export, err := c.Find(req.Context(), req.PathValue("name"))
	if err != nil {
		return nil, err
	}
	own, err := kcpclient.Slice(req.Context(), s.config, marketplace.TenantExportName)
	if err != nil {
		return nil, unreachable("kcp", err)
	}
	shards := []string{s.upstreams["kcp"].String()}
	for _, endpoint := range own.Status.APIExportEndpoints {
		shards = append(shards, endpoint.URL)
	}
	return c.Consumers(req.Context(), export, shards)
}

func listRequests(req *http.Request, c *provider.Client) (any, error) {
	type described struct {
		marketplace.ConsumerRequest
		// Mismatch is NoGrant or Granted where the answer and the RBAC differ.
		Mismatch string   `json:"mismatch,omitempty"`
		AlsoBy   []string `json:"alsoBy,omitempty"`
	}
	requests, err := c.Requests(req.Context())
	all := []described{}
	for _, r := range requests {
		all = append(all, described{r.ConsumerRequest, r.Mismatch(), r.AlsoBy})
	}
	return all, err
}

// answerRequest takes the version of the request that the provider was shown.
func answerRequest(req *http.Request, c *provider.Client) (any, error) {
	var in struct {
		Decision                 marketplace.RequestPhase
		Message, ResourceVersion string
	}
	if err := decode(req, &in); err != nil {
		return nil, err
	}
	r, err := c.Request(req.Context(), req.PathValue("name"))
	if err != nil {
		return nil, err
	}
	if r.ResourceVersion != in.ResourceVersion {
		return nil, failure(http.StatusPreconditionFailed, "this request has changed since it was shown. Close this, and look again")
	}
	if err := c.CheckAnswer(req.Context(), r, in.Decision, in.Message); err != nil {
		return nil, err
	}
	return struct{}{}, c.Answer(req.Context(), r, in.Decision, in.Message)
}
