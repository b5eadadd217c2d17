package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/utils/ptr"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/module"
	"github.com/souk-project/souk/internal/core/moduleclient"
)

func (o *operator) newExplain() *cobra.Command {
	return &cobra.Command{
		Use:               "explain MODULE",
		Short:             "Show a module's settings, with their types, defaults and values",
		Args:              oneModule,
		ValidArgsFunction: o.complete(false),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := o.read(cmd.Context())
			if err != nil {
				return err
			}
			d, err := moduleclient.Find(cmd.Context(), p.Definitions, args[0])
			if err != nil {
				return err
			}
			explain(cmd.OutOrStdout(), d, d.Data(ptr.Deref(p.Resolve(cmd.Context())[d.Name].Accepted, modules.ModuleSettingsSpec{})))
			return nil
		},
	}
}

func explain(w io.Writer, d *module.Definition, inForce map[string]string) {
	say(w, "Module:      %s", d.Name)
	say(w, "Description: %s", cmp.Or(d.Spec.Description, none))
	say(w, "By default:  %s", map[bool]string{true: "on", false: "off"}[d.Spec.EnabledByDefault])
	say(w, "Requires:    %s", cmp.Or(strings.Join(d.Spec.Requires, ", "), none))
	if len(d.Settings()) == 0 {
		say(w, "\nIt has no settings.")
		return
	}
	say(w, "ConfigMap:   %s", module.ConfigMapOf(d.ModuleDefinition))
	say(w, "\nSettings of version %d:", d.Latest())
	for _, setting := range d.Settings() {
		facts := append([]string{typeOf(setting.Schema)}, boundsOf(setting.Schema.ValueValidation)...)
		if setting.Default != nil {
			facts = append(facts, "default "+cmp.Or(module.Text(setting.Default), `""`))
		}
		if value, isSet := inForce[setting.Key]; isSet {
			facts = append(facts, "set to "+cmp.Or(value, `""`))
		}
		say(w, "\n  %s (%s)", setting.Key, strings.Join(facts, ", "))
		if setting.Schema.Description != "" {
			say(w, "      %s", setting.Schema.Description)
		}
	}
}

func typeOf(s *structural.Structural) string {
	switch {
	case s.XIntOrString:
		return "integer or string"
	case s.Items != nil:
		return "list of " + typeOf(s.Items)
	}
	return cmp.Or(s.Type, "any type")
}

func boundsOf(v *structural.ValueValidation) (bounds []string) {
	if v == nil {
		return nil
	}
	var choices []string
	for _, choice := range v.Enum {
		choices = append(choices, module.Text(choice.Object))
	}
	if len(choices) > 0 {
		bounds = append(bounds, "one of "+strings.Join(choices, "|"))
	}
	if v.Minimum != nil {
		bounds = append(bounds, fmt.Sprint(map[bool]string{true: "above ", false: "at least "}[v.ExclusiveMinimum], module.Text(*v.Minimum)))
	}
	if v.Maximum != nil {
		bounds = append(bounds, fmt.Sprint(map[bool]string{true: "below ", false: "at most "}[v.ExclusiveMaximum], module.Text(*v.Maximum)))
	}
	return bounds
}
