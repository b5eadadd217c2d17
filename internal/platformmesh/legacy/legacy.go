// Package legacy lets Souk's binaries take the command lines of the Platform Mesh
// services that they replace. No other package knows one of those subcommands or flags.
package legacy

import (
	"cmp"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/souk-project/souk/internal/kit/service"
)

// commandLine is one of Platform Mesh's.
type commandLine struct {
	// values and switches are its flags. Those that Souk's command also has keep their meaning there.
	values, switches []string
	// translate may read the others, and set Souk's.
	translate func(*translation) error
}

// subcommand adds a hidden command that does what root does.
func (l commandLine) subcommand(root *cobra.Command, name string) {
	cmd := &cobra.Command{Use: name, Short: "Stands in for Platform Mesh's service, with its flags.", Hidden: true, Version: root.Version, Args: cobra.NoArgs, SilenceUsage: true, RunE: root.RunE}
	cmd.Flags().AddFlagSet(root.Flags())
	l.extend(cmd)
	root.AddCommand(cmd)
}

// extend gives a command the flags that it lacks, hidden.
func (l commandLine) extend(cmd *cobra.Command) {
	t := &translation{flags: cmd.Flags()}
	for _, name := range slices.Concat(l.values, l.switches) {
		switch {
		case t.flags.Lookup(name) != nil:
			continue
		case slices.Contains(l.switches, name):
			t.flags.Bool(name, false, "")
		default:
			t.flags.String(name, "", "")
		}
		t.flags.Lookup(name).Hidden, t.unread = true, append(t.unread, name)
	}
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := l.translate(t); err != nil {
			return err
		}
		if ignored := t.ignored(); len(ignored) > 0 {
			// A warning, as the charts ask for nothing below that.
			service.OnStart(cmd, func() {
				slog.Warn("These flags have no meaning here, and are ignored", "flags", strings.Join(ignored, " "))
			})
		}
		return errors.Join(t.errs...)
	}
}

// translation is the work on one command line.
type translation struct {
	flags *pflag.FlagSet
	// unread are the flags that Souk's command lacks, until they are read.
	unread []string
	errs   []error
}

func (t *translation) read(name string) string {
	t.unread = slices.DeleteFunc(t.unread, func(other string) bool { return other == name })
	return t.flags.Lookup(name).Value.String()
}

func (t *translation) set(name, value string) { t.errs = append(t.errs, t.flags.Set(name, value)) }

// preset gives a flag Platform Mesh's default.
func (t *translation) preset(name, value string) {
	if !t.flags.Changed(name) {
		t.set(name, value)
	}
}

func (t *translation) ignored() []string {
	var given []string
	for _, name := range t.unread {
		if t.flags.Changed(name) {
			given = append(given, "--"+name)
		}
	}
	return given
}

// withCommon adds the flags that Platform Mesh's controllers and its validation server share.
func withCommon(l commandLine) commandLine {
	own := l.translate
	l.values = append(l.values, "kubeconfig", "metrics-bind-address", "health-probe-bind-address", "max-concurrent-reconciles", "shutdown-timeout",
		"region", "environment", "image-tag", "image-name", "debug-label-value",
		"tracing-config-service-name", "tracing-config-service-version", "tracing-config-collector-endpoint")
	l.switches = append(l.switches, "leader-elect", "no-json", "enable-http2", "tracing-enabled", "is-local", "metrics-secure")
	l.translate = func(t *translation) error {
		level := t.read("log-level")
		t.set("log-level", cmp.Or(map[string]string{"trace": "debug", "fatal": "error", "panic": "error", "disabled": "error"}[level], level))
		if t.read("no-json") == "true" {
			t.preset("log-format", "text")
		}
		if t.read("tracing-enabled") == "true" {
			t.preset("tracing-endpoint", t.read("tracing-config-collector-endpoint"))
		}
		return own(t)
	}
	return l
}
