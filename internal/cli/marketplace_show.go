package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/tenant"
)

func (m *market) newShow() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "show NAME",
		Short:             "Show an entry: its provider, its kinds, and the access it claims",
		Args:              oneName,
		ValidArgsFunction: m.completeNames(anyEntry),
	}
	output := addOutputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		printer, err := output.printer()
		if err != nil {
			return err
		}
		_, entry, err := m.find(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if printer != nil {
			return printer.PrintObj(entry, cmd.OutOrStdout())
		}
		describe(cmd.OutOrStdout(), entry)
		return nil
	}
	return cmd
}

func describe(w io.Writer, entry *marketplace.MarketplaceEntry) {
	spec, provider := entry.Spec, entry.Spec.ProviderMetadata.Spec
	field := fieldsTo(w)
	field("Name:", entry.Name)
	field("Title:", spec.DisplayName)
	field("Description:", strings.Split(spec.Description, "\n")...)
	field("Tags:", strings.Join(spec.Tags, ", "))
	field("Lifecycle:", string(spec.Lifecycle))
	field("Export:", spec.APIExport.Name)
	field("Workspace:", tenant.PathOf(entry))
	field("Kinds:", orNone(each(spec.Kinds, describeKind))...)
	field("Claims:", orNone(each(spec.APIExport.Spec.PermissionClaims, describeClaim))...)
	field("Phase:", string(entry.Status.Phase))
	field("Binding:", spec.APIBindingName)
	field("Reason:", entry.Status.Reason, entry.Status.Message)
	field("Not accepted:", each(entry.Status.UnacceptedClaims, claimedResource)...)
	field("Provider:", provider.DisplayName)
	field("Category:", provider.Category)
	field("Service level:", string(provider.ServiceLevel))
	field("Contacts:", each(provider.Contacts, func(c marketplace.Contact) string {
		return c.DisplayName + " " + c.Email + " " + strings.Join(c.Role, ", ")
	})...)
	link := func(l marketplace.Link) string { return l.DisplayName + " " + l.URL }
	field("Documentation:", each(provider.Documentation, link)...)
	field("Support:", each(provider.PreferredSupportChannels, link)...)
	if provider.MainLink != nil {
		field("Home page:", link(*provider.MainLink))
	}
	field("Links:", each(provider.Links, link)...)
	field("Left out:", entry.Annotations[marketplace.TruncatedAnnotation])
}

func describeKind(kind marketplace.ExportedKind) string {
	resource := schema.GroupResource{Group: kind.Group, Resource: kind.Resource}.String()
	if kind.Kind == "" {
		return resource + " (the provider has not published its schema)"
	}
	return fmt.Sprintf("%s (%s; %s; %s)", kind.Kind, resource, strings.Join(kind.Versions, ", "), kind.Scope)
}

func claimedResource(claim marketplace.ClaimReference) string {
	return schema.GroupResource{Group: claim.Group, Resource: claim.Resource}.String()
}

// describeClaim says what a provider may do, and to which objects.
func describeClaim(claim marketplace.PermissionClaim) string {
	verbs := strings.Join(claim.Verbs, ", ")
	if slices.Contains(claim.Verbs, "*") {
		verbs = "read, create, change and delete"
	}
	objects := "all of them"
	if len(claim.ResourceSelector) > 0 {
		objects = strings.Join(each(claim.ResourceSelector, func(s marketplace.ResourceSelector) string {
			return cmp.Or(s.Namespace, "*") + "/" + cmp.Or(s.Name, "*")
		}), ", ")
	} else if selector := claim.DefaultSelector; selector != nil && !selector.MatchAll {
		objects = "those labelled " + metav1.FormatLabelSelector(&selector.LabelSelector)
	}
	return fmt.Sprintf("%s: %s (%s)", claimedResource(claim.ClaimReference), verbs, objects)
}

func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func orNone(texts []string) []string {
	if len(texts) == 0 {
		return []string{"<none>"}
	}
	return texts
}
