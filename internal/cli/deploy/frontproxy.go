package deploy

import (
	"fmt"
	"path"
	"strings"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/route"
)

// CAFile is where the mappings expect Souk's CA in the front-proxy's pod.
const CAFile = "/etc/souk/ca.crt"

// FrontProxy is the change that kcp's front-proxy needs.
type FrontProxy struct {
	// Namespace is the core's.
	Namespace string
	// CA is nil unless Souk issues the certificates.
	CA []byte
	// NewSigner says that a route which works now proves nothing, as pods may serve the earlier certificates for a minute more.
	NewSigner bool
}

// Mappings returns lines for the proxy's mapping file.
func (f *FrontProxy) Mappings() string {
	caFile := route.KCPServerCA
	if f.CA != nil {
		caFile = CAFile
	}
	marketplace := fmt.Sprintf("https://%s.%s.svc:8443", install.MarketplaceVirtualWorkspace, f.Namespace)
	content := fmt.Sprintf("https://content-configuration-virtual-workspace.%s.svc:8443", modules.DefaultNamespace)
	return fmt.Sprintf("%s\n%s\n# Only the module ui needs this one.\n%s\n",
		route.Mapping{Path: "/services/marketplace", Backend: marketplace, CAFile: caFile},
		route.Mapping{Path: route.Pattern, Backend: marketplace + "/services/marketplace", CAFile: caFile},
		route.Mapping{Path: "/services/contentconfigurations", Backend: content, CAFile: caFile})
}

// The pod reads the CA from an annotation of its own. So the change needs no other object, and a new CA restarts the proxy, which reads it only once.
const operatorCA = `  deploymentTemplate:
    spec:
      template:
        metadata:
          annotations:
            souk-ca: |
%s  extraVolumes:
    - name: souk-ca
      downwardAPI:
        items: [{path: %s, fieldRef: {fieldPath: "metadata.annotations['souk-ca']"}}]
  extraVolumeMounts:
    - {name: souk-ca, mountPath: %s, readOnly: true}
`

// OperatorSpec returns the same as fields of kcp-operator's kind FrontProxy.
func (f *FrontProxy) OperatorSpec() string {
	spec := "spec:\n  additionalPathMappings:\n" + indent(f.Mappings(), 4)
	if f.CA != nil {
		spec += fmt.Sprintf(operatorCA, indent(string(f.CA), 14), path.Base(CAFile), path.Dir(CAFile))
	}
	return spec
}

func indent(text string, width int) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(strings.Repeat(" ", width) + line)
	}
	return out.String()
}
