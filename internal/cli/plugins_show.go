package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/plugins/pluginclient"
)

func (p *pluginCommands) newList() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the definitions of both kinds, and what is installed of each", Args: cobra.NoArgs}
	output := addOutputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		printer, err := output.printer()
		if err != nil {
			return err
		}
		inventory, err := p.read(cmd.Context())
		if err != nil {
			return err
		}
		for _, refusal := range inventory.Refused {
			say(cmd.ErrOrStderr(), "Warning: this is not all: %s", refusal)
		}
		if printer != nil {
			return printList(cmd.OutOrStdout(), printer, append(
				each(inventory.Definitions, func(d pluginclient.Definition) runtime.Object { return d.Object }),
				each(inventory.Instances, func(i pluginclient.Instance) runtime.Object { return i.Object })...))
		}
		if len(inventory.Definitions)+len(inventory.Instances) == 0 {
			say(cmd.ErrOrStderr(), "The platform has approved no plugin, and the namespace %s has no PluginDefinition.", inventory.Namespace)
			return nil
		}
		return printInventory(cmd.OutOrStdout(), inventory)
	}
	return cmd
}

func printInventory(w io.Writer, inventory *pluginclient.Inventory) error {
	rows := [][]string{{"DEFINITION", "TITLE", "VERSION", "RUNS ON"}}
	for _, d := range inventory.Definitions {
		rows = append(rows, []string{d.GetName(), clip(line(d.Spec.DisplayName), titleWidth), d.Spec.Version, runsOn(d)})
	}
	err := printRows(w, rows)
	if err != nil || len(inventory.Instances) == 0 {
		return err
	}
	rows = [][]string{{"INSTALLED", "DEFINITION", "ON", "READY", "REASON"}}
	for _, i := range inventory.Instances {
		rows = append(rows, []string{pluginclient.Ref(i), i.Definition, i.Where, string(i.Ready().Status), i.Ready().Reason})
	}
	fmt.Fprintln(w)
	return printRows(w, rows)
}

func runsOn(d pluginclient.Definition) string {
	switch {
	case d.Singleton:
		return "the platform, once for each organization"
	case d.Central:
		return "the platform"
	default:
		return "your clusters"
	}
}

func (p *pluginCommands) newShow() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "show NAME",
		Short:             "Show a definition with its options and instances, or one instance",
		Args:              oneArg("NAME"),
		ValidArgsFunction: p.complete(true, true),
	}
	output := addOutputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		printer, err := output.printer()
		if err != nil {
			return err
		}
		inventory, err := p.read(cmd.Context())
		if err != nil {
			return err
		}
		out := cmd.OutOrStdout()
		d, err := pluginclient.Find(inventory.Definitions, "definition or installed plugin", args[0])
		if errors.Is(err, pluginclient.ErrNoMatch) {
			i, other := pluginclient.Find(inventory.Instances, "installed plugin", args[0])
			switch {
			case other == nil && printer != nil:
				return printer.PrintObj(i.Object, out)
			case other == nil:
				describeInstance(out, i)
				return nil
			case !errors.Is(other, pluginclient.ErrNoMatch):
				err = other
			}
		}
		if err != nil {
			return err
		} else if printer != nil {
			return printer.PrintObj(d.Object, out)
		}
		describeDefinition(out, d)
		for _, i := range inventory.InstancesOf(d) {
			fmt.Fprintln(out)
			describeInstance(out, i)
		}
		return nil
	}
	return cmd
}

func describeDefinition(w io.Writer, d pluginclient.Definition) {
	field, chart := fieldsTo(w), d.Spec.HelmChart
	field("Name:", pluginclient.Ref(d))
	field("Title:", d.Spec.DisplayName)
	field("Description:", strings.Split(d.Spec.Description, "\n")...)
	field("Version:", d.Spec.Version)
	field("Runs on:", runsOn(d))
	field("Chart:", fmt.Sprintf("%s %s, from %s", chart.Name, chart.Version, chart.Repository))
	field("Documentation:", d.Spec.DocMarkDownURL)
	options := each(d.Spec.Options, describeOption)
	if !d.Central {
		options = append(options, "any other of the chart's values")
	}
	field("Options:", orNone(options)...)
}

func describeOption(o plugins.Option) string {
	facts := []string{string(o.Type)}
	if o.Default != nil {
		facts = append(facts, "default "+string(o.Default.Raw))
	} else if o.Required {
		facts = append(facts, "required")
	}
	if o.Regex != "" {
		facts = append(facts, "matching "+o.Regex)
	}
	return strings.TrimSuffix(fmt.Sprintf("%s (%s): %s", o.Name, strings.Join(facts, ", "), o.Description), ": ")
}

func describeInstance(w io.Writer, i pluginclient.Instance) {
	field, ready := fieldsTo(w), i.Ready()
	field("Installed:", pluginclient.Ref(i))
	field("Definition:", i.Definition)
	field("On:", i.Where)
	if r := i.Release; r != nil && r.Revision > 0 {
		field("Release:", fmt.Sprintf("%s in the namespace %s, at revision %d, of the chart's version %s", r.Name, r.Namespace, r.Revision, r.ChartVersion))
	}
	field("Values:", each(*i.Values, describeValue)...)
	field("Ready:", append([]string{string(ready.Status)}, strings.Split(ready.Message, "\n")...)...)
}

func describeValue(v plugins.OptionValue) string {
	switch {
	case v.ValueFrom != nil:
		return fmt.Sprintf("%s: the key %s of the Secret %s", v.Name, v.ValueFrom.Secret.Key, v.ValueFrom.Secret.Name)
	case v.Value != nil:
		return fmt.Sprintf("%s: %s", v.Name, v.Value.Raw)
	default:
		return string(v.Name) + ": null"
	}
}
