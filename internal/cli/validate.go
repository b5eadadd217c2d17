package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/spf13/cobra"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/manifest"
	"github.com/souk-project/souk/internal/kit/spelling"
	"github.com/souk-project/souk/internal/ui/validator"
)

func newValidate() *cobra.Command {
	var printSchema bool
	cmd := &cobra.Command{
		Use:   "validate FILE...",
		Short: "Check portal content, without a kcp",
		Long: `This command checks bare Luigi documents and ContentConfiguration manifests, in JSON or YAML. A FILE of - is standard input.

It prints FILE:LINE:COLUMN: MESSAGE for each problem, and fails if there are errors; warnings alone pass.
It fetches nothing, and cannot know which entity types and exports your platform has.`,
		Example: "  souk validate content.yaml manifests/*.yaml\n  souk validate --print-schema > luigi.schema.json",
		RunE: func(cmd *cobra.Command, files []string) error {
			if printSchema != (len(files) == 0) {
				return errors.New("give either one or more FILEs, or --print-schema")
			}
			if printSchema {
				_, err := io.WriteString(cmd.OutOrStdout(), ui.LuigiSchema)
				return err
			}
			return validateFiles(cmd, files)
		},
	}
	cmd.Flags().BoolVar(&printSchema, "print-schema", false, "Print the JSON Schema of content, for an editor.")
	return cmd
}

func validateFiles(cmd *cobra.Command, files []string) error {
	validator.LimitMemory()
	out := bufio.NewWriter(cmd.OutOrStdout())
	var documents, errs, warnings int
	for _, name := range files {
		source, err := readInput(cmd, name)
		if err != nil {
			errs++
			fmt.Fprintln(out, paragraphs(fmt.Sprintf("%s: %v", name, err)))
			continue
		}
		checked, problems := validator.CheckFile(name, source)
		documents += checked
		for _, p := range problems {
			level := ""
			if p.Warning {
				level, warnings = "warning: ", warnings+1
			} else {
				errs++
			}
			fmt.Fprintln(out, paragraphs(fmt.Sprintf("%s:%d:%d: %s%s", name, p.Line, p.Column, level, p.Detail())))
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	outcome := fmt.Sprintf("%s and %s in %s", spelling.Plural(errs, "error"), spelling.Plural(warnings, "warning"), spelling.Plural(documents, "document"))
	if errs > 0 {
		return errors.New(outcome)
	}
	cmd.PrintErrln(outcome)
	return nil
}

func readInput(cmd *cobra.Command, name string) ([]byte, error) {
	source, err := manifest.ReadFile(cmd.InOrStdin(), name, validator.MaxFileSize)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	} else if len(source) > validator.MaxFileSize {
		err = fmt.Errorf("the file is larger than the limit of %d MiB", validator.MaxFileSize>>20)
	}
	return source, err
}
