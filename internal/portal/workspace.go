package portal

import (
	"context"
	"errors"
	"net"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/souk-project/souk/internal/core/provider"
	"github.com/souk-project/souk/internal/core/tenant"
	"github.com/souk-project/souk/internal/portal/session"
)

// configFor reaches a workspace with a user's token.
func (s *server) configFor(token, workspace string) *rest.Config {
	return &rest.Config{Host: s.upstreams["kcp"].JoinPath("clusters", workspace).String(), Transport: s.kcp.Transport, BearerToken: token, QPS: -1, Timeout: requestTimeout}
}

func (s *server) workspaceOf(req *http.Request) (string, error) {
	if !isWorkspace(req.PathValue("workspace")) {
		return "", failure(http.StatusBadRequest, "the workspace must be a path such as %s:acme", s.organizations)
	}
	return req.PathValue("workspace"), nil
}

// configOf reaches the workspace in a request's path, as the session's user.
func (s *server) configOf(req *http.Request, own *session.Session) (*rest.Config, error) {
	workspace, err := s.workspaceOf(req)
	if err != nil {
		return nil, err
	}
	token, err := own.Token()
	return s.configFor(token, workspace), err
}

// fromKCP passes on kcp's answers and the core's verdicts. It keeps from the user why kcp was not reached, as that may name inner addresses.
func fromKCP(err error) error {
	_, answered := errors.AsType[*apierrors.StatusError](err)
	switch _, lost := errors.AsType[net.Error](err); {
	case answered || err == nil:
		return err
	case lost || errors.Is(err, context.Canceled):
		return unreachable("kcp", err)
	case errors.Is(err, tenant.ErrKeptOut):
		return failure(http.StatusForbidden, "%v", err)
	default:
		return failure(http.StatusConflict, "%v", err)
	}
}

// asUser serves a route that works in a workspace with the user's own token.
func (s *server) asUser(handle func(*http.Request, *rest.Config) (any, error)) endpoint {
	return s.withSession(func(_ http.ResponseWriter, req *http.Request, own *session.Session) (any, error) {
		config, err := s.configOf(req, own)
		if err != nil {
			return nil, err
		}
		// A browser that leaves must not stop a change halfway.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(req.Context()), requestTimeout)
		defer cancel()
		if req.Method != http.MethodGet {
			req = req.WithContext(ctx)
		}
		answer, err := handle(req, config)
		return answer, fromKCP(err)
	})
}

// asTenant and asProvider serve what the pages share with the command line.
func (s *server) asTenant(handle func(*http.Request, *tenant.Client) (any, error)) endpoint {
	return s.asUser(func(req *http.Request, config *rest.Config) (any, error) {
		c, err := tenant.OpenAt(config, s.upstreams["marketplace"].String())
		if err != nil {
			return nil, err
		}
		return handle(req, c)
	})
}

func (s *server) asProvider(handle func(*http.Request, *provider.Client) (any, error)) endpoint {
	return s.asUser(func(req *http.Request, config *rest.Config) (any, error) {
		c, err := provider.Connect(config)
		if err != nil {
			return nil, err
		}
		return handle(req, c)
	})
}

// syncViewer updates the Viewer role, and for PUT also makes it.
func syncViewer(req *http.Request, c *tenant.Client) (any, error) {
	return struct{}{}, c.SyncViewer(req.Context(), req.Method == http.MethodPut)
}
