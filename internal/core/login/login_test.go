package login_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/core/login"
)

func TestWhichConfigHoldsForAnOrganization(t *testing.T) {
	named := func(name string, spec lookup.LoginConfigSpec) *lookup.LoginConfig {
		return &lookup.LoginConfig{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
	}
	plain := named("default", lookup.LoginConfigSpec{IssuerURL: "all", ClientID: "web"})
	realms := named("default", lookup.LoginConfigSpec{IssuerURL: "realms/{organization}", ClientID: "web", CLIClientID: "{organization}-cli"})
	acme := named("acme", lookup.LoginConfigSpec{IssuerURL: "own", ClientID: "theirs", Server: "https://public"})
	kcp := &rest.Config{Host: "https://inner/clusters/root:core", TLSClientConfig: rest.TLSClientConfig{CAData: []byte("CA")}}
	for _, c := range []struct {
		configs            []*lookup.LoginConfig
		organization, want string
	}{
		{nil, "acme", ",,,,false"},
		{[]*lookup.LoginConfig{plain}, "", "all,web,https://inner,CA,false"},
		{[]*lookup.LoginConfig{acme, plain}, "globex", "all,web,https://inner,CA,true"},
		{[]*lookup.LoginConfig{acme, plain}, "acme", "own,theirs,https://public,,true"},
		{[]*lookup.LoginConfig{acme}, "", ",,,,true"},
		{[]*lookup.LoginConfig{realms}, "acme", "realms/acme,acme-cli,https://inner,CA,true"},
		{[]*lookup.LoginConfig{realms}, "", ",,,,true"},
	} {
		r := login.Resolve(c.configs, c.organization, kcp)
		if got := fmt.Sprintf("%s,%s,%s,%s,%t", r.IssuerURL, r.CLIClientID, r.Server, r.CertificateAuthority, r.ByOrganization); got != c.want {
			t.Errorf("%q: got %s, want %s", c.organization, got, c.want)
		}
	}
}
