package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/souk-project/souk/internal/kit/manifest"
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

// writeNewFile makes a file that only the user can read. It leaves either the whole file on the disk, or none.
func writeNewFile(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) //nolint:gosec // The user names the file.
	if err != nil {
		return fmt.Errorf("%w; choose a new file in a folder that exists", err)
	}
	if err = cmp.Or(write(file), file.Sync(), file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}
