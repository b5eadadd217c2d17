package legacy

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
)

const (
	sliceFlag = "kcp-api-export-endpoint-slice-name"
	// ownNetworks leaves out the link-local ones, where clouds keep a machine's credentials.
	ownNetworks = "10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,100.64.0.0/10,fc00::/7,127.0.0.0/8,::1"
)

// VirtualWorkspaces adds the subcommand start of virtual-workspaces.
func VirtualWorkspaces(opts *unsplit.Options) service.Predecessor {
	line := commandLine{
		values: []string{
			"client-ca-file", "authentication-kubeconfig", "server-url", "entity-label", "content-for-label", "main-entity-name", "account-entity-name",
			"resource-schema-name", "resource-schema-workspace", "resource-apiexport-endpointslice-name",
		},
		switches: []string{"authentication-skip-lookup"},
		translate: func(t *translation) error {
			// It opened no other port. The secure one has /healthz and /readyz.
			t.preset("health-probe-bind-address", "0")
			t.preset("metrics-bind-address", "0")
			opts.InPlace, opts.Slice = true, cmp.Or(t.read("resource-apiexport-endpointslice-name"), opts.Slice)
			opts.Workspace, opts.ServerURL = t.read("resource-schema-workspace"), t.read("server-url")
			return errors.Join(fixedLabel(t, "entity-label", "ui.platform-mesh.io/entity"), fixedLabel(t, "content-for-label", marketplace.ContentForLabel))
		},
	}
	return service.Predecessor{Adapt: func(root *cobra.Command) { line.subcommand(root, "start") }}
}

// fixedLabel refuses another label, as ignoring it would empty every portal.
func fixedLabel(t *translation, flag, label string) error {
	given := t.read(flag)
	if given != "" && given != label {
		return fmt.Errorf("--%s: Souk reads only %s, not %s; give the objects that label too, and drop the flag", flag, label, given)
	}
	return nil
}

// ExtensionManager adds the subcommand operator of extension-manager-operator, and gives the command server its flags.
func ExtensionManager(opts *unsplit.Options, server *cobra.Command) service.Predecessor {
	const validation = "entity-type-validation-enabled"
	operator := withCommon(commandLine{
		values:   []string{sliceFlag, "kcp-workspace"},
		switches: []string{"subroutines-content-configuration-enabled", validation},
		translate: func(t *translation) error {
			t.preset("leader-elect", "false")
			t.preset("allow-networks", ownNetworks)
			opts.InPlace, opts.Slice = true, t.read(sliceFlag)
			if opts.Slice == "" {
				return fmt.Errorf("--%s: set it, as Souk runs only on kcp; Platform Mesh's is %s", sliceFlag, unsplit.ExportName)
			}
			return nil
		},
	})
	return service.Predecessor{Lease: "eengiex3.platform-mesh.io", Adapt: func(root *cobra.Command) {
		operator.subcommand(root, "operator")
		withCommon(commandLine{switches: []string{validation}, translate: func(*translation) error { return nil }}).extend(server)
	}}
}

// Terminals adds the subcommand operator of Platform Mesh's terminal-controller-manager.
func Terminals(opts *unsplit.Options) service.Predecessor {
	const name = "terminal.platform-mesh.io"
	line := withCommon(commandLine{
		values:   []string{sliceFlag, "kcp-kubeconfig"},
		switches: []string{"subroutines-lifetime-enabled", "subroutines-pod-enabled", "subroutines-service-enabled", "subroutines-httproute-enabled"},
		translate: func(t *translation) error {
			t.preset("leader-elect", "false")
			t.preset("gateway-hostnames", "portal.localhost,*.portal.localhost")
			t.preset("terminal-idle-timeout", "0")
			// Anyone can name any owner there, and could so use up their share.
			t.preset("max-terminals-per-user", "0")
			if lifetime, _ := time.ParseDuration(t.read("terminal-lifetime")); lifetime <= 0 {
				t.set("terminal-lifetime", "2h")
			}
			// There the plain kubeconfig is the runtime cluster's.
			t.preset("runtime-kubeconfig", cmp.Or(t.read("kubeconfig"), os.Getenv(clientcmd.RecommendedConfigPathEnvVar)))
			kcp := t.read("kcp-kubeconfig")
			if kcp == "" {
				return errors.New("--kcp-kubeconfig: pass the kubeconfig for the platform workspace")
			}
			t.set("kubeconfig", kcp)
			opts.InPlace, opts.Slice = true, cmp.Or(t.read(sliceFlag), name)
			return nil
		},
	})
	return service.Predecessor{Lease: name, Adapt: func(root *cobra.Command) { line.subcommand(root, "operator") }}
}
