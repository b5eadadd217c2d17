package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"
)

// output is kubectl's -o.
type output struct {
	flags *genericclioptions.PrintFlags
	// own are the formats that the command prints itself, besides the default.
	own []string
}

func addOutputFlags(cmd *cobra.Command, own ...string) output {
	o := output{flags: genericclioptions.NewPrintFlags(""), own: own}
	o.flags.AddFlags(cmd)
	cmd.Flags().Lookup("output").Usage = "Output format. One of: " + strings.Join(o.formats(), ", ") + "."
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(o.formats(), cobra.ShellCompDirectiveNoFileComp))
	return o
}

func (o output) formats() []string { return slices.Concat(o.own, o.flags.AllowedFormats()) }

func (o output) format() string { return *o.flags.OutputFormat }

// printer returns nil for a format that the command prints itself.
func (o output) printer() (printers.ResourcePrinter, error) {
	if (o.format() == "" && *o.flags.TemplatePrinterFlags.TemplateArgument == "") || slices.Contains(o.own, o.format()) {
		return nil, nil
	}
	printer, err := o.flags.ToPrinter()
	if genericclioptions.IsNoCompatiblePrinterError(err) {
		return nil, fmt.Errorf("--output: %q is not one of %s", o.format(), strings.Join(o.formats(), ", "))
	}
	return printer, err
}
