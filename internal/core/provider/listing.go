package provider

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/budget"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// listing is what a workspace already has on the marketplace.
type listing struct {
	offerings marketplace.OfferingList
	metadata  marketplace.ProviderMetadataList
}

func (c *Client) readListing(ctx context.Context) (*listing, error) {
	l := &listing{}
	err := cmp.Or(c.List(ctx, &l.offerings), c.List(ctx, &l.metadata))
	return l, c.explainAbsence(err)
}

// explainAbsence takes the error of a list of one of the provider export's kinds.
func (c *Client) explainAbsence(err error) error {
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%s is not a provider's workspace; choose the --context of a workspace of type provider, or bind the APIExport %s here", c.Path, marketplace.ProviderExportName)
	}
	return err
}

// names chooses the Offering and the ProviderMetadata. It prefers those in use, since an entry's name changes with its ProviderMetadata.
func (l *listing) names(release *Release, compared comparison, provider, workspace string) (offering, metadata string, err error) {
	current := l.offeringOf(compared.Export)
	given := release.given[offeringKind]
	offering = cmp.Or(nameOf(given), current.Name, compared.Export)
	if current.Name != "" && current.Name != offering {
		return "", "", fmt.Errorf("%s: Offering %s: metadata.name: the Offering %s already offers the export; use that name", release.files[offeringKind], offering, current.Name)
	}
	if export := stringAt(given, "spec", "apiExportName"); export != "" && export != compared.Export {
		return "", "", fmt.Errorf("%s: Offering %s: spec.apiExportName: the export is named %s; correct the field, or pass --name=%s", release.files[offeringKind], offering, compared.Export, export)
	}
	for _, o := range l.offerings.Items {
		if o.Name == offering && o.Spec.APIExportName != compared.Export {
			return "", "", fmt.Errorf("the Offering %s offers another export, %s; put an Offering with another name into the files", o.Name, o.Spec.APIExportName)
		}
	}

	inFiles := nameOf(release.given[metadataKind])
	metadata = cmp.Or(provider, stringAt(given, "spec", "providerMetadataName"), inFiles, current.Spec.ProviderMetadataName)
	if metadata == "" && compared.live != nil {
		metadata = compared.live.Labels[marketplace.ContentForLabel]
	}
	var existing []string
	for _, m := range l.metadata.Items {
		existing = append(existing, m.Name)
	}
	switch {
	case inFiles != "" && inFiles != metadata:
		return "", "", fmt.Errorf("%s: ProviderMetadata %s: metadata.name: the Offering or --provider names %s; use one name", release.files[metadataKind], inFiles, metadata)
	case metadata != "":
	case len(existing) > 1:
		return "", "", fmt.Errorf("--provider: choose one of the workspace's ProviderMetadata, which are %s, or give a new name", strings.Join(existing, ", "))
	case len(existing) == 1:
		metadata = existing[0]
	default:
		metadata = workspace
	}
	return offering, metadata, checkName("--provider", metadata)
}

// offeringOf returns the Offering that counts for an export, or an empty one.
func (l *listing) offeringOf(export string) *marketplace.Offering {
	current := &marketplace.Offering{}
	for _, o := range l.offerings.Items {
		if o.Spec.APIExportName == export && (current.Name == "" || budget.OldestFirst(&o, current) < 0) {
			current = &o
		}
	}
	return current
}

// terms returns what an export's Offering says about its claims. For a user who cannot read that, it says nothing.
func (c *Client) terms(ctx context.Context, export string) ([]marketplace.ClaimTerms, error) {
	l := &listing{}
	if err := c.List(ctx, &l.offerings); err != nil && !kcpclient.IsAbsent(err) {
		return nil, fmt.Errorf("list the Offerings in %s: %w", c.Path, err)
	}
	return l.offeringOf(export).Spec.Claims, nil
}
