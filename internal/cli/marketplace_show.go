package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/core/tenant"
)

func (m *marketplaceCommands) newShow() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "show NAME",
		Short:             "Show an entry: its provider, its kinds, and the access that it has and asks for",
		Long:              "NAME can also be apibinding/NAME, for a binding whose export is gone or no longer offered.",
		Args:              oneName,
		ValidArgsFunction: m.completeNames(anyEntry),
	}
	output := addOutputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		printer, err := output.printer()
		if err != nil {
			return err
		}
		c, entry, err := m.find(cmd.Context(), args[0])
		if errors.Is(err, tenant.ErrNoMatch) {
			if in, notInstalled := findInstallation(cmd.Context(), c, args[0]); notInstalled == nil {
				entry, err = cmp.Or(in.Listed, tenant.StandIn(in.Binding)), nil
			}
		}
		if err != nil {
			return err
		}
		if printer != nil {
			return printer.PrintObj(entry, cmd.OutOrStdout())
		}
		if err := c.CompleteAccess(cmd.Context(), entry); err != nil {
			return err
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
	if installed(entry) {
		field("Granted:", orNone(granted(entry.Status.Claims))...)
		field("Not accepted:", requested(entry.Status.Claims)...)
		field("Notes:", claimNotes(entry.Status.Claims)...)
	} else {
		field("Claims:", orNone(requested(access.Requests(spec.APIExport.Spec.PermissionClaims)))...)
	}
	field("Phase:", string(entry.Status.Phase))
	field("Binding:", spec.APIBindingName)
	field("Reason:", entry.Status.Reason, entry.Status.Message)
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
		return resource + " (its schema is not published)"
	}
	return fmt.Sprintf("%s (%s; %s; %s)", kind.Kind, resource, strings.Join(kind.Versions, ", "), kind.Scope)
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
