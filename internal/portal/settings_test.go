package portal

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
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

func TestIssuerFor(t *testing.T) {
	const (
		one    = "--oidc-issuer-url=https://all"
		realms = "--oidc-issuer-url=https://id/realms/{organization}"
		none   = "--oidc-issuer-url="
	)
	for _, c := range []struct {
		flag, organization string
		want               Issuer
		wantErr            string
	}{
		{flag: one, want: Issuer{"", "https://all", "portal"}},
		{flag: one, organization: "globex", want: Issuer{"", "https://all", "portal"}},
		{flag: one, organization: "acme", want: Issuer{"acme", "https://acme", "own"}},
		{flag: one, organization: "initech", want: Issuer{"initech", "https://initech", "portal"}},
		{flag: realms, organization: "globex", want: Issuer{"globex", "https://id/realms/globex", "portal"}},
		{flag: realms, organization: "acme", want: Issuer{"acme", "https://acme", "own"}},
		{flag: realms, wantErr: "name your organization"},
		{flag: realms, organization: "../master", wantErr: "cannot be an organization's name"},
		{flag: none, organization: "globex", wantErr: "has no single sign-on"},
	} {
		s, err := parse(c.flag, `--oidc-organizations=[{"name":"acme","issuerURL":"https://acme","clientID":"own"},{"name":"initech","issuerURL":"https://initech"}]`)
		if err != nil {
			t.Fatal(err)
		}
		got, err := s.issuerFor(c.organization)
		if got != c.want || (err != nil) != (c.wantErr != "") || err != nil && !strings.Contains(err.Error(), c.wantErr) {
			t.Errorf("%s for %q: got %v, %v", c.flag, c.organization, got, err)
		}
	}
}
