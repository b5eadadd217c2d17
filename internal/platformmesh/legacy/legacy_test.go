package legacy_test

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/souk-project/souk/controllers/terminal"
	"github.com/souk-project/souk/controllers/terminal/kubernetes"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/platformmesh/legacy"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
)

func TestTheTerminalControllersFlagsAreTranslated(t *testing.T) {
	t.Setenv("KUBECONFIG", "from-environment")
	for _, c := range []struct{ given, flag, want string }{
		{"", "kubeconfig", "kcp"},
		{"", "runtime-kubeconfig", "from-environment"},
		{"--kubeconfig=cluster", "runtime-kubeconfig", "cluster"},
		{"", "leader-elect", "false"},
		{"--leader-elect", "leader-elect", "true"},
		{"--terminal-lifetime=-1s", "terminal-lifetime", "2h0m0s"},
		{"--terminal-lifetime=5m", "terminal-lifetime", "5m0s"},
		{"", "terminal-idle-timeout", "0s"},
		{"--terminal-idle-timeout=1m", "terminal-idle-timeout", "1m0s"},
		{"", "gateway-hostnames", "[portal.localhost,*.portal.localhost]"},
		{"--gateway-hostnames=a,b", "gateway-hostnames", "[a,b]"},
		{"--log-level=trace", "log-level", "debug"},
		{"--log-level=warn", "log-level", "warn"},
		{"--no-json", "log-format", "text"},
		{"--tracing-config-collector-endpoint=collector:4317", "tracing-endpoint", ""},
		{"--tracing-enabled=true --tracing-config-collector-endpoint=collector:4317", "tracing-endpoint", "collector:4317"},
	} {
		var opts unsplit.Options
		root := service.Command("test", "", func(context.Context) error { return nil })
		root.RunE = func(*cobra.Command, []string) error { return nil }
		root.SetOut(io.Discard)
		root.Flags().String("kubeconfig", "", "")
		root.Flags().Bool("leader-elect", true, "")
		new(terminal.Options).AddFlags(root.Flags())
		new(kubernetes.Options).AddFlags(root.Flags())
		legacy.Terminals(&opts).Adapt(root)

		root.SetArgs(strings.Fields("operator --kcp-kubeconfig=kcp " + c.given))
		if err := root.ExecuteContext(t.Context()); err != nil || !opts.InPlace {
			t.Fatalf("%s: %v", c.given, err)
		}
		if got := root.Flags().Lookup(c.flag).Value.String(); got != c.want {
			t.Errorf("%q makes --%s %q, not %q", c.given, c.flag, got, c.want)
		}
	}
}
