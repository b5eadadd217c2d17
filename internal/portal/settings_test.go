package portal

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"

	"github.com/souk-project/souk/internal/core/login"
)

func parse(args ...string) (*Settings, error) {
	s, flags := &Settings{}, pflag.NewFlagSet("", pflag.ContinueOnError)
	s.AddFlags(flags)
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	return s, s.Validate()
}

func TestValidate(t *testing.T) {
	for arg, valid := range map[string]bool{
		"--oidc-issuer-url=https://{organization}.example.com":                                             true,
		"--oidc-issuer-url=http://127.0.0.1:5556":                                                          true,
		"--oidc-issuer-url=http://example.com":                                                             false,
		"--oidc-issuer-url=example.com":                                                                    false,
		"--terminal-url=http://localhost.example.com":                                                      false,
		"--token-origins=https://a.example.com,http://localhost:4200":                                      true,
		"--token-origins=https://a.example.com/":                                                           false,
		"--token-origins=https://*.example.com":                                                            false,
		"--token-origins=https://A.example.com":                                                            false,
		"--token-origins=http://a.example.com":                                                             false,
		"--session-lifetime=1s":                                                                            false,
		`--oidc-organizations=[{"name":"a","issuerURL":"https://a"}]`:                                      true,
		`--oidc-organizations=[{"name":"a"}]`:                                                              false,
		`--oidc-organizations=[{"name":"../a","issuerURL":"https://a"}]`:                                   false,
		`--oidc-organizations=[{"name":"a","issuer":"https://a"}]`:                                         false,
		`--oidc-organizations=[{"name":"a","issuerURL":"https://a"},{"name":"a","issuerURL":"https://b"}]`: false,
	} {
		flag, _, _ := strings.Cut(arg, "=")
		if _, err := parse(arg); (err == nil) != valid || err != nil && !strings.Contains(err.Error(), flag) {
			t.Errorf("%s: %v", arg, err)
		}
	}
}

func TestTheSettingsIssuerForAnOrganization(t *testing.T) {
	const (
		one    = "--oidc-issuer-url=https://all"
		realms = "--oidc-issuer-url=https://id/realms/{organization}"
		none   = "--oidc-issuer-url="
	)
	for _, c := range []struct{ flag, organization, want string }{
		{one, "", ",https://all,portal"},
		{one, "globex", ",https://all,portal"},
		{one, "acme", "acme,https://acme,own"},
		{one, "initech", "initech,https://initech,portal"},
		{realms, "globex", "globex,https://id/realms/globex,portal"},
		{realms, "acme", "acme,https://acme,own"},
		{realms, "", ",,"},
		{none, "globex", ",,"},
	} {
		s, err := parse(c.flag, `--oidc-organizations=[{"name":"acme","issuerURL":"https://acme","clientID":"own"},{"name":"initech","issuerURL":"https://initech"}]`)
		if err != nil {
			t.Fatal(err)
		}
		got := login.Resolve(s.loginConfigs(), c.organization, &rest.Config{})
		if text := strings.Join([]string{got.Organization, got.IssuerURL, got.ClientID}, ","); text != c.want {
			t.Errorf("%s for %q: got %s, want %s", c.flag, c.organization, text, c.want)
		}
	}
}
