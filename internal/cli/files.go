package cli

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/souk-project/souk/internal/cli/manifest"
)

// needFiles checks the arguments of a command that rewrites files.
func needFiles(cmd *cobra.Command, args []string, write bool) error {
	if len(args) == 0 {
		return fmt.Errorf("give a FILE; see `%s --help`", cmd.CommandPath())
	} else if write && slices.Contains(args, "-") {
		return errors.New("--write: standard input cannot be written")
	}
	return nil
}

// printOrSave prints rewritten files, or saves those that have changed.
func printOrSave(cmd *cobra.Command, before, after manifest.Files, write bool) error {
	if !write {
		return after.Print(cmd.OutOrStdout())
	}
	for i, file := range after {
		if !bytes.Equal(file.Content, before[i].Content) {
			if err := file.Save(); err != nil {
				return err
			}
			say(cmd.OutOrStdout(), "Wrote %s", file.Name)
		}
	}
	return nil
}
