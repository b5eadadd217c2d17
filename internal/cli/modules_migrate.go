package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/module"
	"github.com/souk-project/souk/internal/core/moduleclient"
	"github.com/souk-project/souk/internal/kit/manifest"
)

func (o *operator) newMigrate() *cobra.Command {
	var (
		write           bool
		definitionFiles []string
	)
	cmd := &cobra.Command{
		Use:   "migrate FILE...",
		Short: "Migrate the ModuleSettings in files to their newest version",
		Long: `This command prints the files with each ModuleSettings checked and migrated. Comments and other documents are kept.
A FILE of - is standard input. Nothing is printed or written unless every file can be migrated.

A module's definition is taken from those files or --definition, else from the platform,
else, if there is no kubeconfig, from those that come with souk.`,
		Example: "  souk modules migrate --write platform/modules.yaml",
		Args: func(cmd *cobra.Command, args []string) error {
			return needFiles(cmd, args, write)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			files, err := manifest.ReadFiles(cmd.InOrStdin(), slices.Concat(args, definitionFiles))
			if err != nil {
				return err
			}
			m := &migrator{operator: o, progress: progress(cmd), definitions: map[string]*modules.ModuleDefinition{}}
			if _, err := files.Rewrite(m.collect); err != nil {
				return err
			}
			files = files[:len(args)]
			migrated, err := files.Rewrite(func(obj *unstructured.Unstructured) error { return m.migrate(cmd.Context(), obj) })
			switch {
			case err != nil:
				return err
			case m.seen == 0:
				return fmt.Errorf("found no document with apiVersion %s and kind ModuleSettings", modules.GroupVersion)
			}
			return printOrSave(cmd, files, migrated, write)
		},
	}
	cmd.Flags().BoolVarP(&write, "write", "w", false, "Change the files, instead of printing them.")
	cmd.Flags().StringArrayVar(&definitionFiles, "definition", nil, "File with ModuleDefinitions; repeat it for several.")
	return cmd
}

type migrator struct {
	*operator
	progress    func(message string)
	definitions map[string]*modules.ModuleDefinition
	// completed says that definitions has those from outside the files too.
	completed bool
	seen      int
}

func (m *migrator) collect(obj *unstructured.Unstructured) error {
	if obj.GroupVersionKind() != modules.GroupVersion.WithKind("ModuleDefinition") {
		return nil
	}
	d := &modules.ModuleDefinition{}
	m.definitions[obj.GetName()] = d
	return manifest.Into(obj, d)
}

func (m *migrator) migrate(ctx context.Context, obj *unstructured.Unstructured) error {
	if obj.GroupVersionKind() != modules.GroupVersion.WithKind("ModuleSettings") {
		return nil
	}
	m.seen++
	var settings modules.ModuleSettings
	if err := manifest.Into(obj, &settings); err != nil {
		return err
	}
	if settings.Name == "" {
		return errors.New("a ModuleSettings lacks metadata.name; give it its module's name")
	}
	if m.definitions[settings.Name] == nil && !m.completed {
		if err := m.complete(ctx); err != nil {
			return fmt.Errorf("%w; or pass the definition of %s with --definition", err, settings.Name)
		}
	}
	d, err := moduleclient.Find(ctx, m.definitions, settings.Name)
	if errors.Is(err, moduleclient.ErrNoModule) {
		return fmt.Errorf("%w; pass its definition with --definition", err)
	} else if err != nil {
		return err
	}
	spec, errs := d.Accept(ctx, settings.Spec)
	from := module.VersionOf(settings.Spec)
	switch {
	case len(errs) > 0:
		return fmt.Errorf("ModuleSettings %s: %s", settings.Name, module.Describe(errs))
	case from == spec.Version || (settings.Spec.Version == 0 && settings.Spec.Settings == nil):
		m.progress(fmt.Sprintf("%s is up to date", settings.Name))
		return nil
	}
	m.progress(fmt.Sprintf("%v goes from version %v to %v", settings.Name, from, spec.Version))
	fields := obj.Object["spec"].(map[string]any)
	fields["version"] = int64(spec.Version)
	if spec.Settings != nil || fields["settings"] != nil {
		fields["settings"] = module.Decode(spec.Settings)
	}
	return nil
}

// complete adds the definitions that the files lack.
func (m *migrator) complete(ctx context.Context) error {
	m.completed = true
	p, err := m.read(ctx)
	if errors.Is(err, errNoKubeconfig) {
		p.Definitions = map[string]*modules.ModuleDefinition{}
		for _, name := range install.BuiltIn() {
			if p.Definitions[name], err = install.BuiltInDefinition(name); err != nil {
				return err
			}
		}
	}
	if err == nil {
		maps.Copy(p.Definitions, m.definitions)
		m.definitions = p.Definitions
	}
	return err
}
