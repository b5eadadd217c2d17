package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/souk-project/souk/internal/tenant"
)

func (m *market) newUninstall() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall NAME",
		Short: "Unbind an API, which deletes its objects in this workspace",
		Long: `Says how many objects will be deleted, asks, deletes the APIBinding, and waits until it is gone.

NAME can also be apibinding/NAME, for a binding whose export is gone or no longer offered.`,
		Args:              oneName,
		ValidArgsFunction: m.completeNames(installed),
	}
	flags := addChangeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := m.connect(cmd.Context())
		if err != nil {
			return err
		}
		in, err := findInstallation(cmd.Context(), c, args[0])
		if err != nil {
			return err
		}
		if err := c.CheckUninstall(cmd.Context(), in); err != nil {
			return err
		}
		explainLoss(cmd.Context(), cmd.OutOrStdout(), c, in)
		if ok, err := flags.agreed(cmd, "Uninstall it from "+line(c.Workspace.String())+"?"); !ok {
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

func findInstallation(ctx context.Context, c *tenant.Client, name string) (tenant.Installation, error) {
	entries, err := c.Entries(ctx)
	if err != nil {
		return tenant.Installation{}, err
	}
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

func explainLoss(ctx context.Context, out io.Writer, c *tenant.Client, in tenant.Installation) {
	total, uncounted := 0, false
	var details []string
	for _, resource := range in.Resources {
		count, err := c.Count(ctx, resource)
		if err != nil {
			uncounted = true
			details = append(details, fmt.Sprintf("all %s, which could not be counted: %v", resource, err))
			continue
		}
		total += count
		details = append(details, fmt.Sprintf("%d %s", count, resource))
	}
	amount := plural(total, "object")
	if uncounted {
		amount = "an unknown number of objects"
	}
	say(out, "Deleting APIBinding %s will delete %s.", in.Name, amount)
	for _, detail := range details {
		say(out, "  %s", detail)
	}
}
