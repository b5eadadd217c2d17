package localstack

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/souk-project/souk/internal/core/install"
)

const envFile = "env"

// EnvPath is the file that exists while the stack is ready.
func (s *Stack) EnvPath() string { return s.Path(envFile) }

// Env returns the variables of the env file, as KEY=value. Scripts rely on these keys.
func (s *Stack) Env() []string {
	env := []string{
		"KUBECONFIG=" + s.Path(kubeconfigFile),
		"KCP_URL=" + s.KCPURL(),
		"CA_FILE=" + s.Path(CAFile),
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
	return cmp.Or(s.guardEnv(), writeFile(s.EnvPath(), []byte(text.String())))
}

// guardEnv has the env file removed however this process ends, as scripts take the file to mean that the stack is ready.
// Nothing runs here after a kill -9, so a shell in a process group of its own waits for the end of a pipe.
func (s *Stack) guardEnv() error {
	guard := exec.Command("/bin/sh", "-c", `read -r _; rm -f -- "$0"`, s.EnvPath()) //nolint:gosec,noctx // The path is no part of the script, and the shell outlives every context.
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		return fmt.Errorf("start a shell to remove %s in the end: %w", s.EnvPath(), err)
	}
	s.removeEnv = sync.OnceFunc(func() { _, _ = pipe.Close(), guard.Wait() })
	return nil
}

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellQuote makes text one word to a POSIX shell. It adds quotes only where it must.
func ShellQuote(text string) string {
	if shellSafe.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
