// Package login tells clients where a user signs in, and how they then reach kcp.
package login

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// Path is where the marketplace's virtual workspace and the portal serve a Config, below their base URLs. It takes the parameter organization.
const Path = "/login-config"

// Config is a LoginConfig as it holds for one organization, with its defaults filled in. It has no issuerURL if there is none for that.
type Config struct {
	lookup.LoginConfigSpec
	// Organization is set if the issuer or the clients are its own.
	Organization string `json:"organization,omitempty"`
	// ByOrganization says that naming an organization can give another answer.
	ByOrganization bool `json:"byOrganization"`
}

// CheckOrganization lets the empty name pass, which is that of a user who has named none.
func CheckOrganization(name string) error {
	if name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q cannot be an organization's name, which has only lower-case letters, digits and hyphens", name)
	}
	return nil
}

// Resolve returns what holds for an organization. kcp is how the caller itself reaches the platform.
func Resolve(configs []*lookup.LoginConfig, organization string, kcp *rest.Config) Config {
	var config Config
	isOwn := func(c *lookup.LoginConfig) bool { return c.Name != lookup.DefaultLoginConfig || hasPlaceholder(c.Spec) }
	for _, name := range []string{lookup.DefaultLoginConfig, organization} {
		if i := slices.IndexFunc(configs, func(c *lookup.LoginConfig) bool { return c.Name == name }); i >= 0 {
			config.LoginConfigSpec = configs[i].Spec
			if isOwn(configs[i]) {
				config.Organization = organization
			}
		}
	}
	config.ByOrganization = slices.ContainsFunc(configs, isOwn)
	config.LoginConfigSpec = Fill(config.LoginConfigSpec, organization)
	// Without an issuer, nobody has chosen to publish where kcp is.
	if config.IssuerURL != "" {
		config.ReachLike(kcp)
	}
	return config
}

// ReachLike fills in a missing server from a client's config.
func (c *Config) ReachLike(kcp *rest.Config) {
	if c.Server != "" {
		return
	}
	own := rest.AnonymousClientConfig(kcp)
	// The caller has reached kcp with that file.
	_ = rest.LoadTLSFiles(own)
	c.Server, _ = kcpclient.SplitHost(own.Host)
	c.CertificateAuthority = cmp.Or(c.CertificateAuthority, string(own.CAData))
}

// hasPlaceholder reports whether a spec differs for each organization.
func hasPlaceholder(spec lookup.LoginConfigSpec) bool {
	return strings.Contains(spec.IssuerURL+spec.ClientID+spec.CLIClientID, lookup.OrganizationPlaceholder)
}

// Fill puts an organization's name into a spec. Without one, a spec that needs it has no issuer.
func Fill(spec lookup.LoginConfigSpec, organization string) lookup.LoginConfigSpec {
	if organization == "" && hasPlaceholder(spec) {
		spec.IssuerURL, spec.ClientID, spec.CLIClientID = "", "", ""
	}
	fill := strings.NewReplacer(lookup.OrganizationPlaceholder, organization).Replace
	spec.IssuerURL, spec.ClientID, spec.CLIClientID = fill(spec.IssuerURL), fill(spec.ClientID), fill(cmp.Or(spec.CLIClientID, spec.ClientID))
	return spec
}

// Fetch asks the server at a base URL.
func Fetch(ctx context.Context, client *http.Client, base, organization string) (config Config, _ error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(base, "/")+Path+"?organization="+url.QueryEscape(organization), http.NoBody)
	if err != nil {
		return config, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return config, err
	}
	defer resp.Body.Close()
	body := json.NewDecoder(io.LimitReader(resp.Body, 1<<20))
	if resp.StatusCode != http.StatusOK {
		var status metav1.Status
		_ = body.Decode(&status)
		return config, fmt.Errorf("%s answers %s", req.URL, strings.TrimSuffix(resp.Status+": "+status.Message, ": "))
	}
	if err := body.Decode(&config); err != nil {
		return config, fmt.Errorf("%s does not say how to sign in", req.URL)
	}
	return config, nil
}
