package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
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

func printList(w io.Writer, printer printers.ResourcePrinter, objects []runtime.Object) error {
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}}
	for _, typed := range objects {
		obj, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		if err != nil {
			return err
		}
		list.Items = append(list.Items, unstructured.Unstructured{Object: obj})
	}
	return printer.PrintObj(list, w)
}

// printRows prints a table whose cells may hold a stranger's text.
func printRows(w io.Writer, rows [][]string) error {
	table := printers.GetNewTabWriter(w)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(each(row, func(cell string) string { return cmp.Or(line(cell), "<none>") }), "\t"))
	}
	return table.Flush()
}

// fieldsTo returns a function that prints a field, if it has values. It indents each, so that none can pass for another field.
func fieldsTo(w io.Writer) func(name string, values ...string) {
	return func(name string, values ...string) {
		for _, value := range values {
			value = line(value)
			if value != "" {
				fmt.Fprintf(w, "%-15s%s\n", name, value)
				name = ""
			}
		}
	}
}
