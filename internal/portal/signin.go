package portal

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/kcp-dev/sdk/apis/core"
	"golang.org/x/net/http/httpguts"
	authenticationv1 "k8s.io/api/authentication/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/portal/session"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

const signInTimeout = 20 * time.Second

var (
	errBadToken = failure(http.StatusUnauthorized, "kcp does not accept this token. If it is for one workspace only, name that workspace")
	errNoAccess = errors.New("kcp does not let this login in")
)

// methods tells the sign-in page what to offer.
func (s *server) methods(http.ResponseWriter, *http.Request) (any, error) {
	settings := s.settings.Get()
	_, err := settings.issuerFor("")
	byOrganization := len(settings.Organizations) > 0 || settings.Default.URL != "" && err != nil
	return map[string]bool{
		"token": !settings.OIDCRequired, "oidc": byOrganization || err == nil,
		"askOrganization": byOrganization, "needOrganization": byOrganization && err != nil,
	}, nil
}

// signIn opens a session for whom a method vouches. The answer is the only one that has the session's key.
func (s *server) signIn(method func(context.Context, *http.Request, *url.URL) (session.Login, error)) endpoint {
	return func(w http.ResponseWriter, req *http.Request) (any, error) {
		origin, err := originOf(req)
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(req.Context(), signInTimeout)
		defer cancel()
		login, err := method(ctx, req, origin)
		if err != nil {
			return nil, err
		}
		opened, err := s.sessions.Open(login, s.settings.Get().SessionLifetime)
		if err != nil {
			return nil, err
		}
		if earlier, err := s.find(req, req.Header.Get(keyHeader)); err == nil {
			earlier.End()
		}
		log.Log.Info("Signed in", "user", login.User, "by", req.URL.Path)
		setCookie(w, req, opened.ID)
		return map[string]string{"key": opened.Key, "workspace": login.Workspace}, nil
	}
}

func (s *server) byToken(ctx context.Context, req *http.Request, _ *url.URL) (session.Login, error) {
	var in struct{ Token, Workspace string }
	if err := decode(req, &in); err != nil {
		return session.Login{}, err
	}
	if s.settings.Get().OIDCRequired {
		return session.Login{}, failure(http.StatusForbidden, "this portal takes no tokens; use single sign-on")
	}
	token := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(in.Token), "Bearer "))
	if token == "" || !httpguts.ValidHeaderFieldValue(token) {
		return session.Login{}, failure(http.StatusBadRequest, "the token must be one line of text")
	}
	workspace := strings.TrimSpace(in.Workspace)
	if workspace != "" && !isWorkspace(workspace) {
		return session.Login{}, failure(http.StatusBadRequest, "the workspace must be a path such as %s:acme", s.organizations)
	}

	login, err := s.identify(ctx, session.Token{Value: token}, workspace)
	if errors.Is(err, errNoAccess) && workspace == "" {
		err = failure(http.StatusForbidden, "name a workspace that this token may enter")
	} else if errors.Is(err, errNoAccess) {
		err = failure(http.StatusForbidden, "this token may not enter %s, or there is no such workspace", workspace)
	}
	return login, err
}

func isWorkspace(text string) bool {
	path := logicalcluster.NewPath(text)
	return path.IsValid() && path != logicalcluster.Wildcard
}

// identify asks kcp whose token it is. It asks in the workspace, as that may have an identity provider of its own.
func (s *server) identify(ctx context.Context, token session.Token, workspace string) (session.Login, error) {
	login := session.Login{Token: token, Workspace: workspace}
	target := s.upstreams["kcp"].JoinPath("clusters", cmp.Or(workspace, core.RootCluster.String()), "apis/authentication.k8s.io/v1/selfsubjectreviews")
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(),
		bytes.NewBufferString(`{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}`))
	if err != nil {
		return login, err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + token.Value}, "Content-Type": {"application/json"}}
	resp, err := s.kcp.Do(req)
	if err != nil {
		return login, unreachable("kcp", err)
	}
	defer resp.Body.Close()

	switch resp.StatusCode {
	case http.StatusCreated:
	case http.StatusUnauthorized:
		return login, errBadToken
	case http.StatusForbidden, http.StatusNotFound:
		return login, errNoAccess
	default:
		return login, unreachable("kcp", errors.New(resp.Status))
	}
	var review authenticationv1.SelfSubjectReview
	if err := json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&review); err != nil {
		return login, unreachable("kcp", err)
	}
	user := review.Status.UserInfo
	login.User, login.Groups, login.Identity = user.Username, user.Groups, fmt.Sprintf("%q", protocol.IdentityOf(user))
	return login, nil
}

// unreachable logs the cause, which may name inner addresses, and gives the user the rest.
func unreachable(what string, err error) error {
	if !errors.Is(err, context.Canceled) {
		log.Log.Error(err, "A call has failed", "to", what)
	}
	return failure(http.StatusBadGateway, "the portal cannot reach %s; try again, and tell the operator if it lasts", what)
}
