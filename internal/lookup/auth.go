package lookup

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/core/audience"
	"github.com/souk-project/souk/internal/lookup/token"
)

// kcpTimeout bounds all that one request asks of kcp.
const kcpTimeout = 20 * time.Second

// caller is a client that has shown a good token.
type caller struct {
	*lookup.ClientConfig
	claims     token.Claims
	credential token.Credential
}

// credentialOf is false for nil, and for a client without a usable password.
func (s *server) credentialOf(client *lookup.ClientConfig) (token.Credential, bool) {
	if client == nil {
		return token.Credential{}, false
	}
	password, err := s.directory.Password(client)
	credential, ok := s.credentialWith(client, password)
	return credential, ok && err == nil
}

func (s *server) credentialWith(client *lookup.ClientConfig, password string) (token.Credential, bool) {
	key, err := s.signingKey.Get()
	return token.NewCredential(key, client.Name, string(client.UID), password), err == nil
}

func (s *server) login(req *http.Request) (any, error) {
	var in struct {
		Username string `json:"username"`
		Password string `json:"password"`
	}
	if err := decode(req, &in); err != nil {
		return nil, err
	}
	if in.Username == "" || in.Password == "" {
		return nil, badRequest("set username and password")
	}

	// An unknown name takes the same steps as a wrong password.
	client := cmp.Or(s.directory.Configs.Client(in.Username), &lookup.ClientConfig{})
	credential, usable := s.credentialOf(client)
	given, _ := s.credentialWith(client, in.Password)
	right := credential.Equal(given) && usable
	wait := s.failures.admit(time.Now(), in.Username, in.Password, req.RemoteAddr, right)
	if wait > 0 {
		seconds := strconv.Itoa(int(math.Ceil(wait.Seconds())))
		return nil, refuse(http.StatusTooManyRequests, "TooManyFailures", "too many logins under this name have failed; wait, and try again").with("Retry-After", seconds)
	}
	if !right {
		return nil, refuse(http.StatusUnauthorized, "BadLogin", "the username or the password is wrong")
	}

	text, claims, err := token.Issue(credential, time.Now(), s.settings.Get().TokenLifetime)
	log.Log.V(1).Info("Logged in", "client", client.Name)
	return map[string]any{"access_token": text, "token_type": "Bearer", "expires_at": claims.Expiry}, err
}

func (s *server) logout(req *http.Request, c caller) (any, error) {
	ctx, cancel := context.WithTimeout(req.Context(), kcpTimeout)
	defer cancel()
	return struct{}{}, s.revocations.Token(ctx, c.claims, c.credential)
}

func verify(_ *http.Request, c caller) (any, error) {
	return map[string]any{"client": summaryOf(c.ClientConfig), "expires_at": c.claims.Expiry}, nil
}

// asClient takes roles and tenants from the ClientConfig as it is now, and not from the token.
func (s *server) asClient(handle func(*http.Request, caller) (any, error)) endpoint {
	return func(req *http.Request) (any, error) {
		scheme, text, _ := strings.Cut(req.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			return nil, refuse(http.StatusUnauthorized, "BadToken", "send the header Authorization: Bearer, with a token from POST /auth/login")
		}
		var (
			c   caller
			err error
		)
		c.claims, c.credential, err = token.Verify(strings.TrimSpace(text), time.Now(), func(name string) (token.Credential, bool) {
			c.ClientConfig = s.directory.Configs.Client(name)
			return s.credentialOf(c.ClientConfig)
		})
		if err != nil || s.revocations.Has(c.claims, c.credential) {
			return nil, refuse(http.StatusUnauthorized, "BadToken", "%v", token.ErrBad)
		}
		return handle(req, c)
	}
}

func (s *server) asAdmin(handle func() any) endpoint {
	return s.asClient(func(_ *http.Request, c caller) (any, error) {
		if !slices.Contains(c.Spec.Roles, lookup.RoleAdmin) {
			return nil, refuse(http.StatusForbidden, "WrongRole", "this takes the role admin, which the client %s does not have", c.Name)
		}
		return map[string]any{"items": handle()}, nil
	})
}

// scope is a client at work for one of its tenants, under one state of the rules.
type scope struct {
	caller
	tenant *audience.Tenant
	rules  *audience.Rules
}

func (s *server) forTenant(handle func(*http.Request, scope) (any, error)) endpoint {
	return s.asClient(func(req *http.Request, c caller) (any, error) {
		name, rules := req.PathValue("tenant"), s.directory.Configs.Rules()
		// Whether another's tenant exists is none of the client's business.
		if !audience.MatchesName(c.Spec.Tenants, name) {
			return nil, refuse(http.StatusForbidden, "WrongTenant", "the tenant %q is not among those of the client %s", name, c.Name)
		}
		tenant := rules.Tenant(name)
		if tenant == nil {
			return nil, refuse(http.StatusNotFound, "NoSuchTenant", "there is no tenant %q", name)
		}
		return handle(req, scope{c, tenant, rules})
	})
}
