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
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/kcp-dev/sdk/apis/core"
	"golang.org/x/net/http/httpguts"
	authenticationv1 "k8s.io/api/authentication/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/kit/openid"
	"github.com/souk-project/souk/internal/portal/session"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

const signInTimeout = 20 * time.Second

var (
	errBadToken = failure(http.StatusUnauthorized, "kcp does not accept this token. If it is for one workspace only, name that workspace")
	errNoAccess = errors.New("kcp does not let this login in")
)

// methods tells the sign-in page what to offer.
func (s *server) methods(_ http.ResponseWriter, req *http.Request) (any, error) {
	config, err := s.loginConfig(req.Context(), "")
	offered := map[string]any{
		"token": !s.settings.Get().OIDCRequired, "oidc": config.ByOrganization || config.IssuerURL != "",
		"askOrganization": config.ByOrganization, "needOrganization": config.ByOrganization && config.IssuerURL == "",
	}
	if err != nil && config.IssuerURL == "" {
		offered["problem"] = err.Error()
	}
	return offered, nil
}

// publishLoginConfig is for `souk login`, whose user cannot get through kcp's front-proxy yet.
func (s *server) publishLoginConfig(_ http.ResponseWriter, req *http.Request) (any, error) {
	return s.published(req.Context(), req.URL.Query().Get("organization"))
}

// signedIn is a user for whom a method of signing in vouches.
type signedIn struct {
	session.Login
	token openid.Token
}

// signIn opens a session for such a user. The answer is the only one that has the session's key.
func (s *server) signIn(method func(context.Context, http.ResponseWriter, *http.Request) (signedIn, error)) endpoint {
	return func(w http.ResponseWriter, req *http.Request) (any, error) {
		if _, err := originOf(req); err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(req.Context(), signInTimeout)
		defer cancel()
		user, err := method(ctx, w, req)
		if err != nil {
			return nil, err
		}
		if user.DraftKey, err = s.sessions.DraftKey(ctx, user.Identity); err != nil {
			return nil, unreachable("kcp", err)
		}
		id, key, err := s.sessions.Store.Open(ctx, user.Login, user.token, s.settings.Get().SessionLifetime)
		if errors.Is(err, session.ErrFull) {
			return nil, err
		} else if err != nil {
			return nil, unreachable("kcp", err)
		}
		// Its browser forgets it, so a failure only leaves it to its lifetime.
		if earlier, err := s.find(req, req.Header.Get(keyHeader)); err == nil {
			_ = s.end(ctx, earlier, false)
		}
		log.Log.Info("Signed in", "user", user.User, "by", req.URL.Path)
		http.SetCookie(w, newCookie(req, cookieName(req), id))
		return map[string]string{"key": key, "workspace": user.Workspace}, nil
	}
}

func (s *server) byToken(ctx context.Context, _ http.ResponseWriter, req *http.Request) (signedIn, error) {
	var in struct{ Token, Workspace string }
	if err := decode(req, &in); err != nil {
		return signedIn{}, err
	}
	if s.settings.Get().OIDCRequired {
		return signedIn{}, failure(http.StatusForbidden, "this portal takes no tokens; use single sign-on")
	}
	token := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(in.Token), "Bearer "))
	if token == "" || !httpguts.ValidHeaderFieldValue(token) {
		return signedIn{}, failure(http.StatusBadRequest, "the token must be one line of text")
	}
	workspace := strings.TrimSpace(in.Workspace)
	if workspace != "" && !isWorkspace(workspace) {
		return signedIn{}, failure(http.StatusBadRequest, "the workspace must be a path such as %s:acme", s.organizations)
	}

	user, err := s.identify(ctx, openid.Token{Value: token}, workspace)
	if errors.Is(err, errNoAccess) && workspace == "" {
		err = failure(http.StatusForbidden, "name a workspace that this token may enter")
	} else if errors.Is(err, errNoAccess) {
		err = failure(http.StatusForbidden, "this token may not enter %s, or there is no such workspace", workspace)
	}
	return user, err
}

func isWorkspace(text string) bool {
	path := logicalcluster.NewPath(text)
	return path.IsValid() && path != logicalcluster.Wildcard
}

// identify asks kcp whose token it is. It asks in the workspace, as that may have an identity provider of its own.
func (s *server) identify(ctx context.Context, token openid.Token, workspace string) (signedIn, error) {
	who := signedIn{session.Login{Workspace: workspace}, token}
	target := s.upstreams["kcp"].JoinPath("clusters", cmp.Or(workspace, core.RootCluster.String()), "apis/authentication.k8s.io/v1/selfsubjectreviews")
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(),
		bytes.NewBufferString(`{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}`))
	if err != nil {
		return who, err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + token.Value}, "Content-Type": {"application/json"}}
	resp, err := s.kcp.Do(req)
	if err != nil {
		return who, unreachable("kcp", err)
	}
	defer resp.Body.Close()

	switch resp.StatusCode {
	case http.StatusCreated:
	case http.StatusUnauthorized:
		return who, errBadToken
	case http.StatusForbidden, http.StatusNotFound:
		return who, errNoAccess
	default:
		return who, unreachable("kcp", errors.New(resp.Status))
	}
	var review authenticationv1.SelfSubjectReview
	if err := json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&review); err != nil {
		return who, unreachable("kcp", err)
	}
	user := review.Status.UserInfo
	who.User, who.Groups, who.Identity = user.Username, user.Groups, fmt.Sprintf("%q", protocol.IdentityOf(user))
	return who, nil
}

// unreachable logs the cause, which may name inner addresses, and gives the user the rest.
func unreachable(what string, err error) error {
	if !errors.Is(err, context.Canceled) {
		log.Log.Error(err, "A call has failed", "to", what)
	}
	return failure(http.StatusBadGateway, "the portal cannot reach %s; try again, and tell the operator if it lasts", what)
}
