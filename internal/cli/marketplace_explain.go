package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubeversion "k8s.io/apimachinery/pkg/version"
	openapiclient "k8s.io/client-go/openapi"
	explainv2 "k8s.io/kubectl/pkg/explain/v2"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/tenant"
	"github.com/souk-project/souk/internal/kit/openapi"
)

func (m *marketplaceCommands) newExplain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain NAME [KIND[.FIELD...]]",
		Short: "Describe the fields of an entry's kinds, before you install it",
		Long: `This command works as "kubectl explain" does, but the API need not be installed.
KIND is a kind's name or its plural, in any case. Without it, an entry's only kind is described, or its kinds are listed.`,
		Example: "  souk marketplace explain databases.example.com database.spec --recursive",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 {
				return nil
			}
			return oneArg("NAME, and at most one KIND.FIELD")(cmd, args)
		},
		ValidArgsFunction: m.completeNames(anyEntry),
	}
	recursive := cmd.Flags().Bool("recursive", false, "Also list nested fields.")
	apiVersion := cmd.Flags().String("api-version", "", "Version to describe, as VERSION or GROUP/VERSION. Defaults to the most stable one.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, entry, err := m.find(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		kinds, path := entry.Spec.Kinds, []string{""}
		if len(args) == 2 {
			path = strings.Split(strings.TrimSuffix(args[1], "."), ".")
		} else if len(kinds) > 1 {
			sayList(cmd.OutOrStdout(), "Name one of these kinds after the entry's name:", each(kinds, describeKind))
			return nil
		}
		kind, version, err := chooseKind(entry, path[0], *apiVersion)
		if err != nil {
			return err
		}
		resource, err := c.Schema(cmd.Context(), entry, kind)
		if err != nil {
			return err
		}
		return explainFields(cmd.OutOrStdout(), resource, version, path[1:], *recursive)
	}
	return cmd
}

// chooseKind takes the empty name for any kind.
func chooseKind(entry *marketplace.MarketplaceEntry, name, apiVersion string) (_ marketplace.ExportedKind, version string, _ error) {
	wanted, err := schema.ParseGroupVersion(apiVersion)
	if err != nil {
		return marketplace.ExportedKind{}, "", fmt.Errorf("--api-version: %w", err)
	}
	kinds := slices.DeleteFunc(slices.Clone(entry.Spec.Kinds), func(k marketplace.ExportedKind) bool {
		return (name != "" && !strings.EqualFold(name, k.Kind) && !strings.EqualFold(name, k.Resource)) || (wanted.Group != "" && wanted.Group != k.Group)
	})
	switch all := strings.Join(each(entry.Spec.Kinds, describeKind), ", "); {
	case len(entry.Spec.Kinds) == 0 && entry.Annotations[marketplace.TruncatedAnnotation] != "":
		err = fmt.Errorf("%s: %w", entry.Name, tenant.ErrOnlyStored)
	case len(entry.Spec.Kinds) == 0:
		err = fmt.Errorf("%s adds no kinds", entry.Name)
	case len(kinds) == 0:
		err = fmt.Errorf("%s has no kind %q in that API; its kinds are %s", entry.Name, name, line(all))
	case len(kinds) > 1:
		err = fmt.Errorf("%s has the kind %q in several groups; choose one with --api-version GROUP/VERSION", entry.Name, name)
	case len(kinds[0].Versions) == 0:
		err = errors.New("the provider has not published a schema for " + kinds[0].Resource)
	case wanted.Version != "" && !slices.Contains(kinds[0].Versions, wanted.Version):
		err = fmt.Errorf("--api-version: %s is served in %s", kinds[0].Kind, strings.Join(kinds[0].Versions, ", "))
	default:
		return kinds[0], cmp.Or(wanted.Version, slices.MaxFunc(kinds[0].Versions, kubeversion.CompareKubeAwareVersionStrings)), nil
	}
	return marketplace.ExportedKind{}, "", err
}

func explainFields(w io.Writer, resource *apisv1alpha1.APIResourceSchema, version string, fields []string, recursive bool) error {
	document, err := openapi.Document(resource, version)
	if err != nil {
		return err
	}
	served, err := json.Marshal(document)
	if err != nil {
		return err
	}
	var text strings.Builder
	gvr := schema.GroupVersionResource{Group: resource.Spec.Group, Version: version, Resource: resource.Spec.Names.Plural}
	if err := explainv2.PrintModelDescription(fields, &text, oneDocument{gvr.GroupVersion(), served}, gvr, recursive, "plaintext"); err != nil {
		return fmt.Errorf("%s: %s; --recursive lists the fields", resource.Spec.Names.Kind, strings.TrimPrefix(err.Error(), "error: "))
	}
	// The tabs between a field and its type are kubectl's own.
	_, err = fmt.Fprint(w, strings.Join(each(strings.Split(text.String(), "\t"), paragraphs), "\t"))
	return err
}

// oneDocument is the OpenAPI client of a server that has one API version.
type oneDocument struct {
	version schema.GroupVersion
	content []byte
}

func (d oneDocument) Paths() (map[string]openapiclient.GroupVersion, error) {
	return map[string]openapiclient.GroupVersion{d.ServerRelativeURL(): d}, nil
}

func (d oneDocument) Schema(string) ([]byte, error) { return d.content, nil }

func (d oneDocument) ServerRelativeURL() string {
	if d.version.Group == "" {
		return "api/" + d.version.String()
	}
	return "apis/" + d.version.String()
}
