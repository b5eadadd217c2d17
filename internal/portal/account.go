package portal

import (
	"net/http"
	"slices"

	"github.com/souk-project/souk/internal/portal/session"
)

func (s *server) signedIn(handle func(http.ResponseWriter, *http.Request, *session.Session) (any, error)) endpoint {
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
	login, settings := own.Login(), s.settings.Get()
	return map[string]any{
		"user": login.User, "groups": append([]string{}, login.Groups...), "workspace": login.Workspace,
		"organizations": s.organizations, "tokenOrigins": append([]string{}, settings.TokenOrigins...),
	}, nil
}

func signOut(w http.ResponseWriter, req *http.Request, own *session.Session) (any, error) {
	own.End()
	setCookie(w, req, "")
	return struct{}{}, nil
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
