package framework

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	. "github.com/onsi/ginkgo/v2"
	"golang.org/x/oauth2"
)

const ClientID = "portal"

// Issuer is an OpenID provider on loopback. It demands PKCE, and takes each code and refresh token once.
type Issuer struct {
	// URL is its name. The plain server has the login page, so that a browser needs no certificate.
	URL, CAFile string
	plain       *httptest.Server
	key         *rsa.PrivateKey

	mu     sync.Mutex
	grants map[string]url.Values
	Policy
	refreshes int
}

// Policy is how an issuer behaves.
type Policy struct {
	Lifetime time.Duration
	Secret   string
	// Forge changes the claims of each ID token.
	Forge func(claims map[string]any)
	// Revoked refuses every refresh.
	Revoked bool
	// Sparing leaves the ID token out of a refresh.
	Sparing bool
}

func NewIssuer() *Issuer {
	i := &Issuer{key: Must(rsa.GenerateKey(rand.Reader, 2048)), grants: map[string]url.Values{}, Policy: Policy{Lifetime: time.Hour}}
	mux := http.NewServeMux()
	answer := func(pattern string, body func(*http.Request) (int, any)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			i.mu.Lock()
			defer i.mu.Unlock()
			code, value := body(r)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(code)
			_ = json.NewEncoder(w).Encode(value)
		})
	}
	answer("GET /.well-known/openid-configuration", func(*http.Request) (int, any) {
		return http.StatusOK, map[string]any{
			"issuer": i.URL, "authorization_endpoint": i.plain.URL + "/login", "token_endpoint": i.URL + "/token", "jwks_uri": i.URL + "/keys",
			"revocation_endpoint": i.URL + "/revoke", "scopes_supported": []string{"openid", "email", "offline_access"},
		}
	})
	answer("GET /keys", func(*http.Request) (int, any) {
		return http.StatusOK, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: i.key.Public()}}}
	})
	answer("POST /token", i.token)
	answer("POST /revoke", func(r *http.Request) (int, any) {
		delete(i.grants, r.PostFormValue("token"))
		return http.StatusOK, nil
	})
	mux.HandleFunc("GET /login", Sending(`<!doctype html><form method="post"><label>Email <input name="email"></label><button>Log in</button></form>`))
	mux.HandleFunc("POST /login", i.login)

	secure := httptest.NewTLSServer(mux)
	i.URL, i.plain = secure.URL, httptest.NewServer(mux)
	i.CAFile = WriteTemp(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	DeferCleanup(secure.Close)
	DeferCleanup(i.plain.Close)
	return i
}

// kcpFlags have a kcp trust it.
func (i *Issuer) kcpFlags() []string {
	return []string{"--oidc-issuer-url=" + i.URL, "--oidc-client-id=" + ClientID, "--oidc-ca-file=" + i.CAFile, "--oidc-username-claim=email", "--oidc-groups-claim=groups", "--oidc-groups-prefix=oidc:"}
}

// Follow sets its policy for the rest of the spec.
func (i *Issuer) Follow(p Policy) {
	i.mu.Lock()
	defer i.mu.Unlock()
	before := i.Policy
	i.Policy = p
	DeferCleanup(func() {
		i.mu.Lock()
		defer i.mu.Unlock()
		i.Policy = before
	})
}

func (i *Issuer) Refreshed() int {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.refreshes
}

// Grants counts a user's refresh tokens that are still good.
func (i *Issuer) Grants(email string) (count int) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, grant := range i.grants {
		if grant.Get("email") == email {
			count++
		}
	}
	return count
}

func (i *Issuer) login(w http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	asked, code := r.URL.Query(), rand.Text()
	back := url.Values{"state": asked["state"], "code": {code}}
	asked.Set("email", r.PostFormValue("email"))
	if asked.Get("email") == "" {
		back = url.Values{"state": asked["state"], "error": {"access_denied"}, "error_description": {"<b>no such user</b>"}}
	} else if asked.Get("code_challenge_method") != "S256" || asked.Get("scope") != "openid email" {
		http.Error(w, fmt.Sprint("not what this issuer offers: ", asked), http.StatusBadRequest)
		return
	}
	i.grants[code] = asked
	http.Redirect(w, r, asked.Get("redirect_uri")+"?"+back.Encode(), http.StatusSeeOther) //nolint:gosec // It is a test's.
}

func (i *Issuer) token(r *http.Request) (int, any) {
	_, secret, _ := r.BasicAuth()
	if secret+r.PostFormValue("client_secret") != i.Secret {
		return http.StatusUnauthorized, map[string]string{"error": "invalid_client"}
	}
	name := r.PostFormValue("code") + r.PostFormValue("refresh_token")
	grant := i.grants[name]
	delete(i.grants, name)
	isRefresh := r.PostFormValue("grant_type") == "refresh_token"
	proven := oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) == grant.Get("code_challenge") && r.PostFormValue("redirect_uri") == grant.Get("redirect_uri")
	if grant == nil || isRefresh && i.Revoked || !isRefresh && !proven {
		return http.StatusBadRequest, map[string]string{"error": "invalid_grant"}
	}
	if isRefresh {
		i.refreshes++
	}

	claims := map[string]any{
		"iss": i.URL, "aud": ClientID, "sub": grant.Get("email"), "email": grant.Get("email"), "nonce": grant.Get("nonce"),
		"jti": rand.Text(), "exp": time.Now().Add(i.Lifetime).Unix(),
	}
	if i.Forge != nil {
		i.Forge(claims)
	}
	refresh := rand.Text()
	i.grants[refresh] = grant
	reply := map[string]any{"token_type": "Bearer", "access_token": "not for kcp", "refresh_token": refresh}
	if !isRefresh || !i.Sparing {
		reply["id_token"] = i.Sign(claims)
	}
	return http.StatusOK, reply
}

func (i *Issuer) Sign(claims map[string]any) string {
	signer := Must(jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: i.key}, nil))
	return Must(Must(signer.Sign(Must(json.Marshal(claims)))).CompactSerialize())
}
