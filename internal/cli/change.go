package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
)

// change holds the flags of the commands that change a workspace.
type change struct {
	yes, dryRun bool
	timeout     time.Duration
	format      string
}

func addChangeFlags(cmd *cobra.Command) *change {
	c := &change{}
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "Do not ask.")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "Check and say what would happen, and change nothing.")
	cmd.Flags().DurationVar(&c.timeout, "timeout", 2*time.Minute, "How long to wait for kcp to finish, or 0 for no limit.")
	return c
}

// agreed reports whether to go ahead. A refusal is an error; a dry run is none.
func (c *change) agreed(cmd *cobra.Command, question string) (bool, error) {
	if c.dryRun {
		say(cmd.OutOrStdout(), "This was a dry run; nothing was changed.")
		return false, nil
	}
	if c.yes {
		return true, nil
	}
	err := confirm(cmd, question)
	return err == nil, err
}

// addManifestFlag adds the -o of a command that can print what it would write.
func (c *change) addManifestFlag(cmd *cobra.Command, what string) {
	cmd.Flags().StringVarP(&c.format, "output", "o", "", "With --dry-run, \"yaml\" prints "+what+", to keep in Git.")
}

// prints reports whether the command is to print manifests.
func (c *change) prints() (bool, error) {
	switch {
	case c.format != "" && c.format != "yaml":
		return false, fmt.Errorf("--output: must be yaml, not %q", c.format)
	case c.format != "" && !c.dryRun:
		return false, errors.New("--output: prints objects only in a dry run; add --dry-run")
	}
	return c.format != "", nil
}
