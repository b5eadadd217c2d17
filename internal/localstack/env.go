package localstack

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/souk-project/souk/internal/install"
)

const envFile = "env"

// EnvPath is the file that exists while the stack is ready.
func (s *Stack) EnvPath() string { return s.Path(envFile) }

// Env returns the variables of the env file, as KEY=value. Scripts rely on these keys.
func (s *Stack) Env() []string {
	env := []string{
		"KUBECONFIG=" + s.Path(kubeconfigFile),
		"KCP_URL=" + s.KCPURL(),
		"CA_FILE=" + s.Path(caFile),
		"ADMIN_TOKEN=" + s.state.Tokens[Admin],
		"ACME_TOKEN=" + s.state.Tokens[AcmeAdmin],
		"GLOBEX_TOKEN=" + s.state.Tokens[GlobexAdmin],
		"PROVIDER_TOKEN=" + s.state.Tokens[ProviderAdmin],
		"MARKETPLACE_URL=" + s.MarketplaceURL(),
		"PROBE_URLS=" + s.probeURLs(),
		"LOOKUP_URL=" + s.LookupURL(),
	}
	if s.opts.APIOnly {
		return env
	}
	return append(env,
		"CONTENT_URL="+s.ContentURL(),
		"VALIDATOR_URL="+s.ValidatorURL(),
		"PORTAL_URL="+s.PortalURL(),
		"TERMINAL_URL="+s.TerminalURL(),
	)
}

// probeURLs lists where the controllers are ready, as they hold no leases here.
func (s *Stack) probeURLs() string {
	var pairs []string
	for name, p := range map[string]port{
		install.MarketplaceController: portControllerHealth, ModuleController: portModulesHealth, ContentController: portContentControllerHealth, TerminalController: portTerminalHealth,
		LookupService: portLookupHealth, PluginController: portPluginsHealth,
	} {
		pairs = append(pairs, name+"=http://"+s.address(p))
	}
	slices.Sort(pairs)
	return strings.Join(pairs, ",")
}

func (s *Stack) writeEnv(context.Context) error {
	var text strings.Builder
	for _, variable := range s.Env() {
		key, value, _ := strings.Cut(variable, "=")
		fmt.Fprintf(&text, "export %s=%s\n", key, ShellQuote(value))
	}
	return writeFile(s.EnvPath(), []byte(text.String()))
}

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellQuote makes text one word to a POSIX shell. It adds quotes only where it must.
func ShellQuote(text string) string {
	if shellSafe.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
