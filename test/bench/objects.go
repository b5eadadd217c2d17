package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
)

// prose returns made-up words that are the same for a seed, and that do not compress to nothing as one repeated letter would.
func prose(seed, size int) string {
	const syllables = "ba ce di fo gu ha je ki lo mu na pe qui ro su ta ve wi xo yu "
	parts, random := strings.Fields(syllables), rand.New(rand.NewPCG(uint64(seed), 3)) //nolint:gosec // It must repeat.
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(parts[random.IntN(len(parts))])
		if random.IntN(3) == 0 {
			text.WriteByte(' ')
		}
	}
	return text.String()[:size]
}

func providerMetadata() *marketplace.ProviderMetadata {
	return &marketplace.ProviderMetadata{
		ObjectMeta: metav1.ObjectMeta{Name: "team"},
		Spec:       marketplace.ProviderMetadataSpec{DisplayName: "Team", Description: prose(0, 700), Tags: []string{"bench"}},
	}
}

func offering(i, edition int) *marketplace.Offering {
	return &marketplace.Offering{ObjectMeta: metav1.ObjectMeta{Name: exportName(i)}, Spec: marketplace.OfferingSpec{
		APIExportName: exportName(i), ProviderMetadataName: "team", DisplayName: fmt.Sprintf("API %d, edition %d", i, edition), Description: prose(i, 700),
	}}
}

// content returns a ContentConfiguration whose document has about 2 KB.
func content(name string, labels map[string]string) *ui.ContentConfiguration {
	var nodes []string
	for i := range 10 {
		nodes = append(nodes, fmt.Sprintf(`{"pathSegment":"page-%d","label":%q,"icon":"product","order":%[1]d,"url":"https://pages.example.com/%[3]s/%[1]d.html","context":{"hint":%[4]q}}`,
			i, prose(i, 20), name, prose(i, 50)))
	}
	return &ui.ContentConfiguration{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}, Spec: ui.ContentConfigurationSpec{InlineConfiguration: &ui.InlineConfiguration{
		ContentType: ui.ContentTypeJSON, Content: fmt.Sprintf(`{"name":%q,"luigiConfigFragment":{"data":{"nodes":[%s]}}}`, name, strings.Join(nodes, ",")),
	}}}
}
