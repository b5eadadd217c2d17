package portal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/kit/openid"
	"github.com/souk-project/souk/internal/portal/session"
)

// Settings are the options that the module's ConfigMap can change while the portal runs.
type Settings struct {
	Default       session.Issuer
	Organizations issuers
	Scopes        words
	OIDCRequired  bool

	SessionLifetime time.Duration
	TokenOrigins    words
	TerminalURL     string
	GatewayURL      string
}

// AddFlags binds them to flags, and returns those by the settings' keys.
func (s *Settings) AddFlags(flags *pflag.FlagSet) map[string]string {
	flags.StringVar(&s.Default.URL, "oidc-issuer-url", "", "OpenID issuer that kcp trusts, in place of the LoginConfigs'. "+lookup.OrganizationPlaceholder+" in it stands for the organization that the user names.")
	flags.StringVar(&s.Default.ClientID, "oidc-client-id", "portal", "The portal's client at the issuer, which kcp must accept as an audience.")
	flags.Var(&s.Organizations, "oidc-organizations", `Organizations with an issuer of their own, as JSON: [{"name": "acme", "issuerURL": "…", "clientID": "…"}].`)
	flags.Var(&s.Scopes, "oidc-scopes", "Scopes to ask for besides openid. Without any: email, profile and groups, as far as the issuer lists them.")
	flags.BoolVar(&s.OIDCRequired, "oidc-required", false, "Let nobody sign in with a token.")
	flags.DurationVar(&s.SessionLifetime, "session-lifetime", 12*time.Hour, "Time from a sign-in to the next.")
	flags.Var(&s.TokenOrigins, "token-origins", "Origins whose pages get the user's token, such as https://ui.example.com.")
	flags.StringVar(&s.TerminalURL, "terminal-url", "", "Where the portal reaches terminals: the URL before /terminals/.")
	flags.StringVar(&s.GatewayURL, "gateway-url", "", "Where browsers reach the GraphQL gateway: the URL before /WORKSPACE/graphql.")
	return map[string]string{
		"oidc.issuerURL": "oidc-issuer-url", "oidc.clientID": "oidc-client-id", "oidc.organizations": "oidc-organizations", "oidc.scopes": "oidc-scopes",
		"oidc.required": "oidc-required", "sessionLifetime": "session-lifetime", "tokenOrigins": "token-origins", "terminalURL": "terminal-url", "gatewayURL": "gateway-url",
	}
}

// Validate refuses any URL to which a token would go unencrypted.
func (s *Settings) Validate() error {
	if s.SessionLifetime < time.Minute {
		return fmt.Errorf("--session-lifetime: must be at least 1m, not %s", s.SessionLifetime)
	}
	err := cmp.Or(
		checkURL("--oidc-issuer-url", strings.ReplaceAll(s.Default.URL, lookup.OrganizationPlaceholder, "organization")),
		checkURL("--terminal-url", s.TerminalURL), checkURL("--gateway-url", s.GatewayURL))
	for i, issuer := range s.Organizations {
		if !isName(issuer.Organization) || issuer.URL == "" || slices.ContainsFunc(s.Organizations[:i], func(other session.Issuer) bool { return other.Organization == issuer.Organization }) {
			return fmt.Errorf("--oidc-organizations: item %d needs an issuerURL, and as its name a workspace's that no other item has", i+1)
		}
		err = cmp.Or(err, checkURL("--oidc-organizations", issuer.URL))
	}
	for _, origin := range s.TokenOrigins {
		if u, parseErr := url.Parse(origin); parseErr != nil || origin != strings.ToLower(u.Scheme+"://"+u.Host) || strings.Contains(origin, "*") {
			return fmt.Errorf("--token-origins: %q is not of the form https://HOST[:PORT], in lower case and without a path or a wildcard", origin)
		}
		err = cmp.Or(err, checkURL("--token-origins", origin))
	}
	return err
}

// loginConfigs returns the issuers in the form that the core has for them.
func (s *Settings) loginConfigs() (configs []*lookup.LoginConfig) {
	for _, issuer := range append(issuers{s.Default}, s.Organizations...) {
		if issuer.URL != "" {
			configs = append(configs, &lookup.LoginConfig{
				ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(issuer.Organization, lookup.DefaultLoginConfig)},
				Spec:       lookup.LoginConfigSpec{IssuerURL: issuer.URL, ClientID: cmp.Or(issuer.ClientID, s.Default.ClientID), Scopes: s.Scopes},
			})
		}
	}
	return configs
}

func isName(text string) bool { return len(validation.IsDNS1123Label(text)) == 0 }

// checkURL lets the empty text pass.
func checkURL(flag, text string) error {
	if u, err := url.Parse(text); text != "" && (err != nil || !openid.IsPrivate(u)) {
		return fmt.Errorf("%s: %q is not of the form https://HOST; only loopback may have http", flag, text)
	}
	return nil
}

// words is a flag that can be repeated, or have commas. Unlike pflag's, it reads back what it prints.
type words []string

func (w *words) Type() string   { return "strings" }
func (w *words) String() string { return strings.Join(*w, ",") }
func (w *words) Set(text string) error {
	*w = append(*w, strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })...)
	return nil
}

// issuers is a flag that holds a JSON array.
type issuers []session.Issuer

func (i *issuers) Type() string { return "json" }

func (i *issuers) String() string {
	if len(*i) == 0 {
		return ""
	}
	text, _ := json.Marshal(*i)
	return string(text)
}

func (i *issuers) Set(text string) error {
	decoder := json.NewDecoder(strings.NewReader(cmp.Or(text, "[]")))
	decoder.DisallowUnknownFields()
	return decoder.Decode(i)
}
