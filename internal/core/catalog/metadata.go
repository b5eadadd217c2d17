package catalog

import (
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// metadata is a ProviderMetadata, which all of its listings share.
type metadata struct {
	*marketplace.ProviderMetadata
	// size is the spec's length as JSON.
	size int
	// forms are those for the workspace's latest path.
	forms *providerForms
}

// providerForms is a ProviderMetadata as entries carry it: whole, and without inline icons and data.
type providerForms struct {
	path        logicalcluster.Path
	whole, lean *providerForm
}

type providerForm struct {
	marketplace.EmbeddedProviderMetadata
	encoding
	// cost leaves out the status and the version, as those change with what the budget decides.
	cost int
}

func (m *metadata) formsAt(cluster logicalcluster.Name, path logicalcluster.Path) *providerForms {
	if m.forms != nil && m.forms.path == path {
		return m.forms
	}
	embedded := marketplace.EmbeddedProviderMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: marketplace.GroupVersion.String(), Kind: "ProviderMetadata"},
		ObjectMeta: kcpapi.PublicMeta(m.ObjectMeta),
		Spec:       m.Spec,
		Status:     m.Status,
	}
	embedded.Status.Entries = nil
	locate(&embedded.ObjectMeta, cluster, path)
	lean := embedded
	dropInline(&lean.Spec)
	m.forms = &providerForms{path: path, lean: newForm(lean)}
	m.forms.whole = m.forms.lean
	if m.size <= marketplace.MaxProviderMetadataSize && m.size > jsonSize(lean.Spec) {
		m.forms.whole = newForm(embedded)
	}
	return m.forms
}

func newForm(embedded marketplace.EmbeddedProviderMetadata) *providerForm {
	form := &providerForm{EmbeddedProviderMetadata: embedded}
	form.encoding = encodingOf(&form.EmbeddedProviderMetadata)
	embedded.Status, embedded.ResourceVersion = marketplace.ProviderMetadataStatus{}, ""
	form.cost = jsonSize(&embedded)
	return form
}

// maxStubSpec is the most that is kept of a ProviderMetadata for which there is no room.
const maxStubSpec = 4 << 10

// ShrinkMetadata leaves out inline icons and data, and if that is not enough, all but the name.
func ShrinkMetadata(spec *marketplace.ProviderMetadataSpec) {
	dropInline(spec)
	if jsonSize(spec) > maxStubSpec {
		*spec = marketplace.ProviderMetadataSpec{DisplayName: spec.DisplayName}
	}
}

// ShrinkOffering leaves out all that can be large. It keeps which claims are optional, as tenants' answers depend on that.
func ShrinkOffering(spec *marketplace.OfferingSpec) {
	spec.Description, spec.ReleaseNotes, spec.Tags, spec.Dependencies, spec.Examples = "", "", nil, nil, nil
	for i := range spec.Claims {
		spec.Claims[i].Reason = ""
	}
}

// dropInline removes data and inline icons, and keeps linked icons.
func dropInline(spec *marketplace.ProviderMetadataSpec) {
	spec.Data = nil
	if spec.Icon == nil {
		return
	}
	icon := marketplace.Icon{Light: linked(spec.Icon.Light), Dark: linked(spec.Icon.Dark)}
	spec.Icon = nil
	if icon != (marketplace.Icon{}) {
		spec.Icon = &icon
	}
}

func linked(image marketplace.Image) marketplace.Image {
	if scheme, _, _ := strings.Cut(image.URL, ":"); strings.EqualFold(scheme, "data") {
		return marketplace.Image{}
	}
	return marketplace.Image{URL: image.URL}
}
