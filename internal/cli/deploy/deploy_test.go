package deploy

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/souk-project/souk/internal/kit/pki"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestWhichListenersTakeARoute(t *testing.T) {
	const all = "protocol: HTTPS, allowedRoutes: {namespaces: {from: All}"
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shells", Labels: map[string]string{"team": "a"}}}
	selecting := func(labels string) string {
		return "protocol: HTTP, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {" + labels + "}}}}"
	}
	for _, c := range []struct{ listener, home, hostnames, want string }{
		{"protocol: HTTP", "gateways", "", "only its own namespace"},
		{"protocol: HTTP", "shells", "", ""},
		{all + "}", "gateways", "", ""},
		{"protocol: TLS, allowedRoutes: {namespaces: {from: All}}", "gateways", "", "is for TLS"},
		{all + ", kinds: [{kind: GRPCRoute}]}", "gateways", "", "the kind HTTPRoute"},
		{all + ", kinds: [{kind: GRPCRoute}, {kind: HTTPRoute}]}", "gateways", "", ""},
		{selecting("team: a"), "gateways", "", ""},
		{selecting("kubernetes.io/metadata.name: shells"), "gateways", "", ""},
		{selecting("team: b"), "shells", "", "selector"},
		{"protocol: HTTP, allowedRoutes: {namespaces: {from: Selector}}", "shells", "", "selector"},
		{all + "}, hostname: a.example.com", "gateways", "", ""},
		{all + "}, hostname: a.example.com", "gateways", "b.example.com", "is for a.example.com"},
		{all + "}, hostname: a.example.com", "gateways", "b.example.com, '*.example.com'", ""},
		{all + "}, hostname: '*.example.com'", "gateways", "a.b.example.com", ""},
		{all + "}, hostname: '*.example.com'", "gateways", "example.com", "is for *.example.com"},
	} {
		got := refusal(decode[gatewayv1.Listener](t, "{"+c.listener+"}"), c.home, namespace, decode[[]gatewayv1.Hostname](t, "["+c.hostnames+"]"))
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAnotherSignerIsNoticed(t *testing.T) {
	type installation struct{ tls, ca string }
	all := []installation{
		{"{}", ""}, {"{selfIssued: true}", "first CA"}, {"{selfIssued: true}", "second CA"},
		{"{selfIssued: true, issuerRef: {name: a}}", ""}, {"{issuerRef: {name: b}}", ""}, {"{issuerRef: {name: b, kind: ClusterIssuer}}", ""},
	}
	install := func(v values, i installation) values {
		v["tls"] = decode[map[string]any](t, i.tls)
		v.markSigner([]byte(i.ca))
		return v
	}
	for _, from := range all {
		for _, to := range all {
			v := install(values{}, from)
			signer, annotation := v.signer(), v.text(signerChecksum)
			install(v, to)
			if noticed, restarts := v.signer() != signer, v.text(signerChecksum) != annotation; noticed != (from != to) || restarts != noticed {
				t.Errorf("from %v to %v: noticed is %t, and restarts is %t", from, to, noticed, restarts)
			}
		}
	}
}

func TestValuesAsPeopleSaveThem(t *testing.T) {
	want := decode[map[string]any](t, "{logLevel: debug, image: {tag: a}}")
	for _, text := range []string{"logLevel: debug\nimage: {tag: a}", "\ufefflogLevel: debug\r\nimage:\r\n  tag: a\r\n", "---\nlogLevel: debug\n---\nimage: {tag: a}\n"} {
		path := filepath.Join(t.TempDir(), "values.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadValues([]string{path}, nil); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	if _, err := ReadValues([]string{"/dev/zero"}, nil); err == nil || !strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("an endless file gives %v", err)
	}
}

func TestOnlyLastingCredentialsGoIntoAPod(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	token := func(claims string) *rest.Config {
		encode := base64.RawURLEncoding.EncodeToString
		return &rest.Config{BearerToken: encode([]byte(`{"alg":"RS256"}`)) + "." + encode([]byte(claims)) + ".c2ln"}
	}
	certificate := func(made time.Time) *rest.Config {
		pair, _ := pki.NewAuthority("admin", made)
		return &rest.Config{TLSClientConfig: rest.TLSClientConfig{CertData: pair.Cert, KeyData: pair.Key}}
	}
	for i, c := range []struct {
		config *rest.Config
		want   string
	}{
		{&rest.Config{BearerToken: "static"}, "<nil>"},
		{token(`{"sub": "account"}`), "<nil>"},
		{token(fmt.Sprintf(`{"exp": %d}`, now.AddDate(0, 1, 0).Unix())), "<nil>"},
		{token(fmt.Sprintf(`{"exp": %d}`, now.Add(time.Hour).Unix())), "they end at 2030-01-01T01:00:00Z"},
		{certificate(now), "<nil>"},
		{certificate(now.AddDate(-30, 0, 10)), "they end at"},
		{&rest.Config{ExecProvider: &clientcmdapi.ExecConfig{Command: "login"}}, "plugin"},
	} {
		got, err := lasting(c.config, now)
		if !strings.Contains(fmt.Sprint(err), c.want) || (err == nil && got.user.Token+string(got.user.ClientKeyData) == "") {
			t.Errorf("case %d: got %v, want %s", i, err, c.want)
		}
	}
	soon, late, unknown := &credentials{end: now}, &credentials{end: now.Add(time.Hour)}, &credentials{}
	if !late.outlasts(soon) || soon.outlasts(late) || soon.outlasts(soon) || unknown.outlasts(soon) || late.outlasts(unknown) {
		t.Error("only credentials that are known to end later outlast others")
	}
}

func TestTheOperatorsFormMountsTheCAWhereTheMappingsLookForIt(t *testing.T) {
	pair, _ := pki.NewAuthority("test", time.Now())
	for _, proxy := range []*FrontProxy{{Namespace: "souk", CA: pair.Cert}, {Namespace: "souk"}} {
		spec := decode[struct {
			Spec struct {
				AdditionalPathMappings []map[string]string
				DeploymentTemplate     struct {
					Spec struct{ Template corev1.PodTemplateSpec }
				}
				ExtraVolumes      []corev1.Volume
				ExtraVolumeMounts []corev1.VolumeMount
			}
		}](t, proxy.OperatorSpec()).Spec
		if len(spec.AdditionalPathMappings) != 3 || !reflect.DeepEqual(spec.AdditionalPathMappings, decode[[]map[string]string](t, proxy.Mappings())) {
			t.Fatalf("the two forms differ: %v", spec.AdditionalPathMappings)
		}
		mounted := map[string]string{}
		for i, volume := range spec.ExtraVolumes {
			for key, text := range spec.DeploymentTemplate.Spec.Template.Annotations {
				if file := volume.DownwardAPI.Items[0]; file.FieldRef.FieldPath == "metadata.annotations['"+key+"']" && spec.ExtraVolumeMounts[i].Name == volume.Name {
					mounted[spec.ExtraVolumeMounts[i].MountPath+"/"+file.Path] = text
				}
			}
		}
		if got := mounted[spec.AdditionalPathMappings[0]["backend_server_ca"]]; got != string(proxy.CA) {
			t.Errorf("the proxy finds the CA %q", got)
		}
	}
}
