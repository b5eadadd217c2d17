package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/printers"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
)

const none = "-"

func (o *operator) newList() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "Show every module, and how it is doing",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := o.read(cmd.Context())
			if err != nil {
				return err
			}
			table := printers.GetNewTabWriter(cmd.OutOrStdout())
			say(table, "NAME\tENABLED\tSETTINGS\tREADY\tREQUIRES\tDESCRIPTION")
			var notes [][2]string
			for _, name := range sets.List(sets.KeySet(p.Definitions).Union(sets.KeySet(p.Settings))) {
				d, verdict := cmp.Or(p.Definitions[name], &modules.ModuleDefinition{}), "defaults"
				ready := readiness(d.Generation, d.Status.Conditions)
				if s := p.Settings[name]; s != nil {
					verdict = string(s.Status.Condition)
					if s.Status.ObservedGeneration != s.Generation {
						verdict = "unchecked"
					}
					// A definition knows best what is wrong with it.
					if ready.Reason != modules.ReasonInvalid {
						ready = readiness(s.Generation, s.Status.Conditions)
					}
				}
				say(table, "%v\t%v\t%v\t%v\t%v\t%v", name, p.Running.Has(name), verdict, ready.Status, cmp.Or(strings.Join(d.Spec.Requires, ","), none), cmp.Or(d.Spec.Description, none))
				if ready.Status != metav1.ConditionTrue {
					notes = append(notes, [2]string{name, ready.Message})
				}
			}
			err = table.Flush()
			for _, note := range notes {
				say(cmd.OutOrStdout(), "\n%s: %s", note[0], note[1])
			}
			return err
		},
	}
}

func readiness(generation int64, conditions []metav1.Condition) metav1.Condition {
	if ready := meta.FindStatusCondition(conditions, modules.ConditionReady); ready != nil && ready.ObservedGeneration == generation {
		return *ready
	}
	return metav1.Condition{Status: metav1.ConditionUnknown, Message: "module-controller-manager has not reported on it."}
}
