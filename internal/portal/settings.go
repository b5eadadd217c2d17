package portal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
)

// organizationPlaceholder in an issuer's URL or a client's ID stands for the name that the user gives.
const organizationPlaceholder = "{organization}"

// Settings are the options that the module's ConfigMap can change while the portal runs.
type Settings struct {
	Default       Issuer
	Organizations issuers
	Scopes        words
	OIDCRequired  bool

	SessionLifetime time.Duration
	TokenOrigins    words
	TerminalURL     string
}

// Issuer is an OpenID provider, and the portal's client there.
type Issuer struct {
	// Organization is empty for the default.
	Organization string `json:"name"`
	URL          string `json:"issuerURL"`
	ClientID     string `json:"clientID,omitempty"`
}

// AddFlags binds them to flags, and returns those by the settings' keys.
func (s *Settings) AddFlags(flags *pflag.FlagSet) map[string]string {
	flags.StringVar(&s.Default.URL, "oidc-issuer-url", "", "OpenID issuer that kcp trusts. "+organizationPlaceholder+" in it stands for the organization that the user names.")
	flags.StringVar(&s.Default.ClientID, "oidc-client-id", "portal", "The portal's client at the issuer, which kcp must accept as an audience.")
	flags.Var(&s.Organizations, "oidc-organizations", `Organizations with an issuer of their own, as JSON: [{"name": "acme", "issuerURL": "…", "clientID": "…"}].`)
	flags.Var(&s.Scopes, "oidc-scopes", "Scopes to ask for besides openid. Without any: email, profile, groups and offline_access, as far as the issuer lists them.")
	flags.BoolVar(&s.OIDCRequired, "oidc-required", false, "Let nobody sign in with a token.")
	flags.DurationVar(&s.SessionLifetime, "session-lifetime", 12*time.Hour, "Time from a sign-in to the next.")
	flags.Var(&s.TokenOrigins, "token-origins", "Origins whose pages get the user's token, such as https://ui.example.com.")
	flags.StringVar(&s.TerminalURL, "terminal-url", "", "Where the portal reaches terminals: the URL before /terminals/.")
	return map[string]string{
		"oidc.issuerURL": "oidc-issuer-url", "oidc.clientID": "oidc-client-id", "oidc.organizations": "oidc-organizations", "oidc.scopes": "oidc-scopes",
		"oidc.required": "oidc-required", "sessionLifetime": "session-lifetime", "tokenOrigins": "token-origins", "terminalURL": "terminal-url",
	}
}

// Validate refuses any URL to which a token would go unencrypted.
func (s *Settings) Validate() error {
	if s.SessionLifetime < time.Minute {
		return fmt.Errorf("--session-lifetime: must be at least 1m, not %s", s.SessionLifetime)
	}
	err := cmp.Or(
		checkURL("--oidc-issuer-url", strings.ReplaceAll(s.Default.URL, organizationPlaceholder, "organization")),
		checkURL("--terminal-url", s.TerminalURL))
	for i, issuer := range s.Organizations {
		if !isName(issuer.Organization) || issuer.URL == "" || slices.ContainsFunc(s.Organizations[:i], func(other Issuer) bool { return other.Organization == issuer.Organization }) {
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

// issuerFor takes the empty name for a user who has named no organization.
func (s *Settings) issuerFor(organization string) (Issuer, error) {
	if organization != "" && !isName(organization) {
		return Issuer{}, fmt.Errorf("%q cannot be an organization's name, which has only lower-case letters, digits and hyphens", organization)
	}
	issuer := s.Default
	if i := slices.IndexFunc(s.Organizations, func(own Issuer) bool { return own.Organization == organization }); i >= 0 {
		issuer = s.Organizations[i]
		issuer.ClientID = cmp.Or(issuer.ClientID, s.Default.ClientID)
	}
	if strings.Contains(issuer.URL+issuer.ClientID, organizationPlaceholder) {
		issuer.Organization = organization
		if organization == "" {
			issuer.URL = ""
		}
	}
	switch {
	case issuer.URL == "" && organization == "":
		return Issuer{}, errNameOrganization
	case issuer.URL == "":
		return Issuer{}, fmt.Errorf("the organization %s has no single sign-on here; check its name", organization)
	}
	fill := strings.NewReplacer(organizationPlaceholder, organization)
	issuer.URL, issuer.ClientID = fill.Replace(issuer.URL), fill.Replace(issuer.ClientID)
	return issuer, nil
}

func isName(text string) bool { return len(validation.IsDNS1123Label(text)) == 0 }

// checkURL lets the empty text pass.
func checkURL(flag, text string) error {
	if u, err := url.Parse(text); text != "" && (err != nil || !isPrivate(u)) {
		return fmt.Errorf("%s: %q is not of the form https://HOST; only loopback may have http", flag, text)
	}
	return nil
}

// isPrivate reports whether what is sent to a URL is hidden from the network.
func isPrivate(u *url.URL) bool {
	host := u.Hostname()
	addr, _ := netip.ParseAddr(host)
	return host != "" && (u.Scheme == "https" || u.Scheme == "http" && (addr.IsLoopback() || host == "localhost"))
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
type issuers []Issuer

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
