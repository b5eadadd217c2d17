package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/tenant"
	"github.com/souk-project/souk/internal/kit/spelling"
)

func (m *marketplaceCommands) newUninstall() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall NAME",
		Short: "Unbind an API, which deletes its objects in this workspace",
		Long: `This command says what depends on the API and how many objects will be deleted, asks, deletes the APIBinding, and waits until it is gone.
If the number has changed by the time that you answer, it asks again.

NAME can also be apibinding/NAME, for a binding whose export is gone or no longer offered.`,
		Example:           "  souk marketplace uninstall databases.example.com --save databases.yaml",
		Args:              oneName,
		ValidArgsFunction: m.completeNames(installed),
	}
	flags := addChangeFlags(cmd)
	save := cmd.Flags().String("save", "", "New file to save the objects in first, for \"kubectl apply\" after a later install.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, entries, err := m.entries(cmd.Context())
		if err != nil {
			return err
		}
		in, err := findInstallation(cmd.Context(), c, entries, args[0])
		if err != nil {
			return err
		}
		if err := c.CheckUninstall(cmd.Context(), in); err != nil {
			return err
		}
		if _, err := os.Lstat(*save); err == nil {
			return fmt.Errorf("--save: %s exists; choose a new file", *save)
		}
		for _, dependent := range tenant.Dependents(in, entries) {
			say(cmd.ErrOrStderr(), "Warning: %s (%s) is installed here and needs this API, so it may stop working.", dependent.Name, dependent.Spec.DisplayName)
		}
		if ok, err := agreeToLoss(cmd, flags, c, in, *save); !ok {
			return err
		}
		ctx, cancel := withTimeout(cmd.Context(), flags.timeout)
		defer cancel()
		if err := c.Uninstall(ctx, in); err != nil {
			return err
		}
		say(cmd.OutOrStdout(), "Uninstalled %s from %s.", in.ExportName, c.Workspace)
		return nil
	}
	return cmd
}

func findInstallation(ctx context.Context, c *tenant.Client, entries []marketplace.MarketplaceEntry, name string) (tenant.Installation, error) {
	bindings, err := c.Bindings(ctx)
	if err != nil {
		return tenant.Installation{}, err
	}
	in, err := tenant.FindInstallation(tenant.Installations(entries, bindings), name)
	if errors.Is(err, tenant.ErrNoMatch) {
		if _, findErr := tenant.Find(entries, name); !errors.Is(findErr, tenant.ErrNoMatch) {
			err = fmt.Errorf("%s is not installed in %s", name, c.Workspace)
		}
	}
	return in, err
}

// agreeToLoss asks until the user has agreed to the number of objects that there are, and saves those if there is a file for it.
func agreeToLoss(cmd *cobra.Command, flags *change, c *tenant.Client, in tenant.Installation, file string) (bool, error) {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	for shown := c.Losses(ctx, in.Binding); ; {
		explainLoss(out, in, shown)
		if ok, err := flags.agreed(cmd, "Uninstall it from "+line(c.Workspace.String())+"?"); !ok {
			return false, err
		}
		now, err := shown, error(nil)
		if file != "" {
			now, err = saveObjects(ctx, c, in, file)
		} else if !flags.yes {
			now = c.Losses(ctx, in.Binding)
		}
		if err != nil {
			return false, fmt.Errorf("--save: %w; nothing was uninstalled", err)
		}
		if flags.yes || tenant.SameLosses(shown, now) {
			if file != "" {
				say(out, "Saved %s in %s.", amountOf(now), file)
			}
			return true, nil
		}
		if file != "" {
			_ = os.Remove(file)
		}
		say(out, "The number of objects has changed.")
		shown = now
	}
}

func saveObjects(ctx context.Context, c *tenant.Client, in tenant.Installation, path string) (saved []tenant.Loss, err error) {
	err = writeNewFile(path, func(w io.Writer) (err error) {
		saved, err = c.Save(ctx, in.Binding, w)
		return err
	})
	return saved, err
}

func explainLoss(out io.Writer, in tenant.Installation, losses []tenant.Loss) {
	say(out, "Deleting APIBinding %s will delete %s.", in.Name, amountOf(losses))
	for _, loss := range losses {
		if loss.Err != nil {
			say(out, "  all %s, which could not be counted: %v", loss.Resource, loss.Err)
		} else {
			say(out, "  %d %s", loss.Count, loss.Resource)
		}
	}
}

func amountOf(losses []tenant.Loss) string {
	total := 0
	for _, loss := range losses {
		if loss.Err != nil {
			return "an unknown number of objects"
		}
		total += loss.Count
	}
	return spelling.Plural(total, "object")
}
