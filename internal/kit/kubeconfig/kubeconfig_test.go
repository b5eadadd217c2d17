package kubeconfig_test

import (
	"strings"
	"testing"

	"github.com/souk-project/souk/internal/kit/kubeconfig"
)

const sound = `apiVersion: v1
kind: Config
current-context: one
contexts:
- {name: one, context: {cluster: one, user: used}}
- {name: two, context: {cluster: two, user: used}}
clusters:
- {name: one, cluster: {server: "https://one"}}
- {name: two, cluster: {server: "https://two"}}
users:
- {name: used, user: {token: sesame}}
- {name: unused, user: {}}
`

func TestParse(t *testing.T) {
	with := func(old, next string) string { return strings.Replace(sound, old, next, 1) }
	for name, c := range map[string]struct{ text, context, host, problem string }{
		"the current context": {text: sound, host: "https://one"},
		"a named context":     {text: sound, context: "two", host: "https://two"},
		"BOM and CRLF":        {text: "\ufeff" + strings.ReplaceAll(sound, "\n", "\r\n"), host: "https://one"},
		"an unknown context":  {text: sound, context: "three", problem: `name one of ["one" "two"]`},
		"nothing":             {problem: "no context"},
		"no YAML":             {text: "token: [sesame", problem: "not a kubeconfig"},
		"a missing user":      {text: with("user: used", "user: gone"), problem: "must name a cluster and a user"},
		"plain HTTP":          {text: with("https://one", "http://one"), problem: "https://HOST"},
		"a password in a URL": {text: with("https://one", "https://a:sesame@one"), problem: "https://HOST"},
		"a bad proxy":         {text: with(`"https://one"`, `"https://one", proxy-url: "ftp://a:sesame@b"`), problem: "proxy-url"},
		"a bad key":           {text: with("token: sesame", "client-certificate-data: eA==, client-key-data: eA=="), problem: "bad certificate"},
		"exec":                {text: with("user: {}", "user: {exec: {command: sh}}"), problem: `"unused" runs a command`},
		"an auth provider":    {text: with("user: {}", "user: {auth-provider: {name: oidc}}"), problem: "runs a command"},
		"a token's file":      {text: with("token: sesame", "tokenFile: /token"), problem: "names a file"},
		"a certificate's":     {text: with("user: {}", "user: {client-certificate: /c}"), problem: "names a file"},
		"a key's":             {text: with("user: {}", "user: {client-key: /k}"), problem: "names a file"},
		"a CA's":              {text: with(`"https://two"`, `"https://two", certificate-authority: /ca`), problem: `cluster "two" names a file`},
	} {
		config, err := kubeconfig.Parse([]byte(c.text), c.context)
		switch {
		case c.problem == "" && (err != nil || config.Host != c.host || config.BearerToken != "sesame"):
			t.Errorf("%s: got %v, %v", name, config, err)
		case c.problem != "" && (err == nil || !strings.Contains(err.Error(), c.problem) || strings.Contains(err.Error(), "sesame")):
			t.Errorf("%s: got %v", name, err)
		}
	}
}
