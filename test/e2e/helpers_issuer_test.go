package e2e_test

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

const clientID = "portal"

// issuer is an OpenID provider on loopback. It demands PKCE, and takes each code and refresh token once.
type issuer struct {
	// URL is its name. The plain server has the login page, so that a browser needs no certificate.
	URL, CAFile string
	plain       *httptest.Server
	key         *rsa.PrivateKey

	mu     sync.Mutex
	grants map[string]url.Values
	policy
	refreshes int
}

// policy is how an issuer behaves.
type policy struct {
	lifetime time.Duration
	secret   string
	// forge changes the claims of each ID token.
	forge func(claims map[string]any)
	// revoked refuses every refresh.
	revoked bool
}

func newIssuer() *issuer {
	i := &issuer{key: must(rsa.GenerateKey(rand.Reader, 2048)), grants: map[string]url.Values{}, policy: policy{lifetime: time.Hour}}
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
			"scopes_supported": []string{"openid", "email", "offline_access"},
		}
	})
	answer("GET /keys", func(*http.Request) (int, any) {
		return http.StatusOK, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: i.key.Public()}}}
	})
	answer("POST /token", i.token)
	mux.HandleFunc("GET /login", sending(`<!doctype html><form method="post"><label>Email <input name="email"></label><button>Log in</button></form>`))
	mux.HandleFunc("POST /login", i.login)

	secure := httptest.NewTLSServer(mux)
	i.URL, i.plain = secure.URL, httptest.NewServer(mux)
	i.CAFile = writeTemp(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	DeferCleanup(secure.Close)
	DeferCleanup(i.plain.Close)
	return i
}

// kcpFlags have a kcp trust it.
func (i *issuer) kcpFlags() []string {
	return []string{"--oidc-issuer-url=" + i.URL, "--oidc-client-id=" + clientID, "--oidc-ca-file=" + i.CAFile, "--oidc-username-claim=email"}
}

// follow sets its policy for the rest of the spec.
func (i *issuer) follow(p policy) {
	i.mu.Lock()
	defer i.mu.Unlock()
	before := i.policy
	i.policy = p
	DeferCleanup(func() {
		i.mu.Lock()
		defer i.mu.Unlock()
		i.policy = before
	})
}

func (i *issuer) refreshed() int {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.refreshes
}

func (i *issuer) login(w http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	asked, code := r.URL.Query(), rand.Text()
	back := url.Values{"state": asked["state"], "code": {code}}
	asked.Set("email", r.PostFormValue("email"))
	if asked.Get("email") == "" {
		back = url.Values{"state": asked["state"], "error": {"access_denied"}, "error_description": {"<b>no such user</b>"}}
	} else if asked.Get("code_challenge_method") != "S256" || asked.Get("scope") != "openid email offline_access" {
		http.Error(w, fmt.Sprint("not what this issuer offers: ", asked), http.StatusBadRequest)
		return
	}
	i.grants[code] = asked
	http.Redirect(w, r, asked.Get("redirect_uri")+"?"+back.Encode(), http.StatusSeeOther) //nolint:gosec // It is a test's.
}

func (i *issuer) token(r *http.Request) (int, any) {
	_, secret, _ := r.BasicAuth()
	if secret+r.PostFormValue("client_secret") != i.secret {
		return http.StatusUnauthorized, map[string]string{"error": "invalid_client"}
	}
	name := r.PostFormValue("code") + r.PostFormValue("refresh_token")
	grant := i.grants[name]
	delete(i.grants, name)
	isRefresh := r.PostFormValue("grant_type") == "refresh_token"
	proven := oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) == grant.Get("code_challenge") && r.PostFormValue("redirect_uri") == grant.Get("redirect_uri")
	if grant == nil || isRefresh && i.revoked || !isRefresh && !proven {
		return http.StatusBadRequest, map[string]string{"error": "invalid_grant"}
	}
	if isRefresh {
		i.refreshes++
	}

	claims := map[string]any{
		"iss": i.URL, "aud": clientID, "sub": grant.Get("email"), "email": grant.Get("email"), "nonce": grant.Get("nonce"),
		"jti": rand.Text(), "exp": time.Now().Add(i.lifetime).Unix(),
	}
	if i.forge != nil {
		i.forge(claims)
	}
	refresh := rand.Text()
	i.grants[refresh] = grant
	return http.StatusOK, map[string]any{
		"token_type": "Bearer", "access_token": "not for kcp", "refresh_token": refresh,
		"id_token": i.sign(claims),
	}
}

func (i *issuer) sign(claims map[string]any) string {
	signer := must(jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: i.key}, nil))
	return must(must(signer.Sign(must(json.Marshal(claims)))).CompactSerialize())
}
