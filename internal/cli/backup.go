package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/cobra"

	"github.com/souk-project/souk/internal/cli/lifecycle"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/spelling"
)

// addPlatformFlags returns the function that opens the platform with the credentials of kcp's admin.
func addPlatformFlags(cmd *cobra.Command) func(context.Context) (*install.Platform, error) {
	kubeconfig := addKubeconfigFlags(cmd)
	path := cmd.Flags().String("platform-workspace", install.DefaultPlatform, "The operator's workspace, as given to \"souk install\".")
	return func(ctx context.Context) (*install.Platform, error) {
		if err := install.CheckPath("--platform-workspace", logicalcluster.NewPath(*path)); err != nil {
			return nil, err
		}
		config, err := kubeconfig.load()
		if err != nil {
			return nil, err
		}
		return install.OpenPlatform(ctx, config, logicalcluster.NewPath(*path))
	}
}

func describeBackup(b *lifecycle.Backup) string {
	bindings, workspaces, kinds := b.Count()
	parts := []string{fmt.Sprintf("%s to Souk's exports in %s", spelling.Plural(bindings, "binding"), spelling.Plural(workspaces, "workspace"))}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		parts = append(parts, fmt.Sprint(kinds[kind], " ", kind))
	}
	return strings.Join(parts, ", ")
}

func newBackup() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save what operators, providers and tenants have stored with Souk",
		Long: `This command saves the objects of Souk's own kinds in all workspaces, and the bindings to Souk's exports, in a new file for "souk restore".
It does not save providers' APIs or their tenants' objects, which are kcp's. The file holds plugins' secret options, so only you may read it.
It needs the credentials of kcp's admin, and changes nothing.`,
		Example: "  souk backup souk-backup.json",
		Args:    oneArg("FILE"),
	}
	open := addPlatformFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := open(cmd.Context())
		if err != nil {
			return err
		}
		return writeNewFile(args[0], func(w io.Writer) error {
			b, err := lifecycle.Take(cmd.Context(), p)
			if err == nil {
				err = json.NewEncoder(w).Encode(b)
			}
			if err == nil {
				say(cmd.OutOrStdout(), "Saved %s.", describeBackup(b))
			}
			return err
		})
	}
	return cmd
}

func newRestore() *cobra.Command {
	var opts install.Options
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Install Souk's core, and restore the objects in a backup",
		Long: `FILE is from "souk backup" or "souk uninstall", on this same kcp. The command creates each object of it that is missing, and changes none that is there.
Like "souk install", it needs the credentials of kcp's admin, writes the binaries' kubeconfigs, and is safe to run again.`,
		Example: "  souk restore souk-backup.json",
		Args:    oneArg("FILE"),
	}
	kubeconfig := addKubeconfigFlags(cmd)
	cmd.Flags().StringVar(&opts.KubeconfigDir, "kubeconfig-dir", "souk-kubeconfigs", "Directory for the binaries' kubeconfigs.")
	cmd.Flags().StringVar(&opts.KCPURL, "kcp-url", "", "kcp's URL in the binaries' kubeconfigs, if the binaries reach kcp at another URL than you do.")
	timeout := cmd.Flags().Duration("timeout", time.Hour, "How long to wait for kcp, or 0 for no limit.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if opts.KubeconfigDir == "" {
			return errNoKubeconfigDir
		}
		b, err := lifecycle.Read(args[0])
		if err != nil {
			return err
		}
		config, err := kubeconfig.load()
		if err != nil {
			return err
		}
		ctx, cancel := withTimeout(cmd.Context(), *timeout)
		defer cancel()
		opts.Progress = progress(cmd)
		created, err := lifecycle.Restore(ctx, config, b, opts)
		if err != nil {
			return fmt.Errorf("%w\nCorrect that, and run the same command again to finish", err)
		}
		say(cmd.OutOrStdout(), "Restored %s. Run Souk's binaries with the kubeconfigs in %s.", spelling.Plural(created, "object"), opts.KubeconfigDir)
		return nil
	}
	return cmd
}
