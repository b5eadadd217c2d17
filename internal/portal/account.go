package portal

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/souk-project/souk/internal/portal/session"
)

func (s *server) withSession(handle func(http.ResponseWriter, *http.Request, *session.Session) (any, error)) endpoint {
	return func(w http.ResponseWriter, req *http.Request) (any, error) {
		own, err := s.find(req, req.Header.Get(keyHeader))
		if err != nil {
			return nil, err
		}
		return handle(w, req, own)
	}
}

// describe tells the pages who the user is, and how the portal is set up.
func (s *server) describe(_ http.ResponseWriter, _ *http.Request, own *session.Session) (any, error) {
	who, settings := own.Login(), s.settings.Get()
	return map[string]any{
		"user": who.User, "groups": append([]string{}, who.Groups...), "workspace": who.Workspace,
		"organizations": s.organizations, "tokenOrigins": append([]string{}, settings.TokenOrigins...), "gatewayURL": strings.TrimRight(settings.GatewayURL, "/"), "draftKey": who.DraftKey,
	}, nil
}

func (s *server) signOut(w http.ResponseWriter, req *http.Request, own *session.Session) (any, error) {
	if err := s.end(req.Context(), own, true); err != nil {
		return nil, err
	}
	http.SetCookie(w, newCookie(req, cookieName(req), ""))
	return struct{}{}, nil
}

// end also ends the session's Terminals, which no other replica may be looking after.
func (s *server) end(ctx context.Context, own *session.Session, signOut bool) error {
	if err := own.End(ctx, signOut); err != nil {
		return unreachable("kcp", err)
	}
	s.keepTerminals(own) //nolint:contextcheck // It outlives the request.
	return nil
}

// kubeconfig gives one for a workspace, without a token.
func (s *server) kubeconfig(_ http.ResponseWriter, req *http.Request, own *session.Session) (any, error) {
	workspace, err := s.workspaceOf(req)
	if err != nil {
		return nil, err
	}
	// Someone from outside the workspace's organization signs in at their own.
	organization := own.Login().Issuer.Organization
	if below, inside := strings.CutPrefix(workspace, s.organizations+":"); inside && own.Login().Issuer.URL == "" {
		organization, _, _ = strings.Cut(below, ":")
	}
	config, err := s.published(req.Context(), organization)
	if err != nil {
		return nil, err
	}
	config.ReachLike(s.config)
	kubeconfig := config.Kubeconfig(logicalcluster.NewPath(workspace))
	text, err := clientcmd.Write(*kubeconfig)
	return map[string]any{"yaml": string(text), "user": kubeconfig.CurrentContext, "signsIn": config.IssuerURL != ""}, err
}

// revealToken is the only way for a token into the browser, and is shut until the operator names an origin.
func (s *server) revealToken(_ http.ResponseWriter, req *http.Request, own *session.Session) (any, error) {
	var in struct{ Origin string }
	if err := decode(req, &in); err != nil {
		return nil, err
	}
	if !slices.Contains(s.settings.Get().TokenOrigins, in.Origin) {
		return nil, failure(http.StatusForbidden, "the operator has not allowed %q to have your token", in.Origin)
	}
	token, err := own.Token()
	return map[string]string{"token": token}, err
}
