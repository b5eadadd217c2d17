package charts_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	release "helm.sh/helm/v4/pkg/release/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/route"
	"github.com/souk-project/souk/internal/kit/manifest"
)

// render is "helm template".
func render(t *testing.T, chart, values string) (*release.Release, error) {
	t.Helper()
	loaded, err := loader.LoadDir("../../config/charts/" + chart)
	if err != nil {
		t.Fatal(err)
	}
	var parsed map[string]any
	if err := yaml.Unmarshal([]byte(values), &parsed); err != nil {
		t.Fatal(err)
	}
	a := action.NewInstall(action.NewConfiguration())
	a.DryRunStrategy, a.ReleaseName, a.Namespace = action.DryRunClient, chart, "platform-mesh-system"
	result, err := a.Run(loaded, parsed)
	r, _ := result.(*release.Release)
	return r, err
}

func TestTheCoreAloneHasNoTraceOfTerminalsOrPlugins(t *testing.T) {
	for values, want := range map[string]bool{"": false, "{moduleController: {chartValues: {terminal: {gatewayName: public}}}}": true} {
		r, err := render(t, "souk-core", values)
		if err != nil || strings.Contains(r.Manifest, "terminal-sessions") != want || strings.Contains(r.Manifest, "plugin-controller-manager") {
			t.Errorf("with %q: %v", values, err)
		}
	}
}

func TestEachSwitchGivesItsPartsAndEachPartIsComplete(t *testing.T) {
	const (
		core    = "marketplace-controller-manager marketplace-virtual-workspace"
		content = "content-configuration-controller-manager content-configuration-validator content-configuration-virtual-workspace"
	)
	for _, c := range []struct{ chart, values, parts, text string }{
		{"souk-core", "", core + " module-controller-manager", "backend: https://marketplace-virtual-workspace.platform-mesh-system.svc:8443"},
		{"souk-core", "{moduleController: {enabled: false}, controller: {storeEntries: false}}", core, "--store-entries=false"},
		{"souk-core", "{moduleController: {clusterAdmin: true}, workloads: {bindAddress: '::1'}}", core + " module-controller-manager", "--webhook-bind-address=[::1]:9443"},
		{"souk-core", "{tls: {issuerRef: {name: ca}}, unsplitKubeconfigSecret: old}", core + " module-controller-manager", "kind: Certificate"},
		{"souk-core", "", core + " module-controller-manager", "--store-entries=auto"},
		{"souk-core", "", core + " module-controller-manager", "- path: " + route.Pattern + "\n  backend: https://marketplace-virtual-workspace.platform-mesh-system.svc:8443/services/marketplace\n"},
		{"souk-ui", "{contentBudget: {count: 2000000}}", content, "--max-contents=2000000"},
		{"souk-ui", "", content, "path: /services/contentconfigurations"},
		{"souk-ui", "{validator: {replicas: 0}}", content, "replicas: 0"},
		{"souk-ui", "{contentController: {enabled: false}, contentWorkspace: {enabled: false}, validator: {enabled: false}, terminal: {enabled: true}}", "terminal-controller-manager", "name: \"terminal-sessions\""},
		{"souk-ui", "{portal: {enabled: true, clientSecrets: oidc, caSecret: ca}}", content + " portal", "--oidc-client-secrets-dir=/etc/souk/oidc"},
		{"souk-lookup", "{tls: {issuerRef: {name: ca}}}", "lookup-service", "secretName: \"lookup-service-tls\""},
		{"souk-plugins", "", "plugin-controller-manager", "--runtime-kubeconfig="},
		{"souk-plugins", "{pluginController: {runsAdminPlugins: false}}", "plugin-controller-manager", "--settings-kubeconfig="},
		{"souk-ui", "{gateway: {enabled: true}}", content + " graphql-gateway graphql-listener", "kind: ClusterAccess"},
		{"souk-ui", "{gatewayOnly: true, terminal: {enabled: true}}", "graphql-gateway graphql-listener", "--grpc-listener-address=graphql-listener.platform-mesh-system.svc:50051"},
	} {
		r, err := render(t, c.chart, c.values)
		if err != nil {
			t.Fatalf("%s with %s: %v", c.chart, c.values, err)
		}
		objects, err := install.Decode([]byte(r.Manifest))
		if err != nil || !strings.Contains(r.Manifest+r.Info.Notes, c.text) {
			t.Fatalf("%s with %s lacks %q, or gives %v", c.chart, c.values, c.text, err)
		}
		byKind := map[string]sets.Set[string]{"Deployment": {}, "PodDisruptionBudget": {}}
		for _, obj := range objects {
			if names := byKind[obj.GetKind()]; names != nil {
				names.Insert(obj.GetName())
			}
			var d appsv1.Deployment
			if obj.GetKind() != "Deployment" {
				continue
			} else if err := manifest.Into(obj, &d); err != nil {
				t.Fatal(err)
			}
			if main := d.Spec.Template.Spec.Containers[0]; len(main.Resources.Limits) < 2 || main.ReadinessProbe == nil || main.LivenessProbe == nil || !*main.SecurityContext.ReadOnlyRootFilesystem {
				t.Errorf("%s lacks a limit, a probe or a read-only root", d.Name)
			} else if env := main.Env[0]; env.Name != "GOMEMLIMIT" || env.ValueFrom.ResourceFieldRef.Resource != "limits.memory" {
				t.Errorf("%s does not tell Go its limit", d.Name)
			}
		}
		for kind, names := range byKind {
			if got := strings.Join(slices.Sorted(maps.Keys(names)), " "); got != c.parts {
				t.Errorf("%s with %s has a %s for %s", c.chart, c.values, kind, got)
			}
		}
	}
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	for _, c := range []struct{ chart, values, names string }{
		{"souk-core", "controler: {}", "controler"},
		{"souk-core", "virtualWorkspace: {replicas: two}", "virtualWorkspace/replicas"},
		{"souk-core", "moduleController: {kcpURL: 'kcp:6443'}", "kcpURL"},
		{"souk-lookup", "lookupService: {replica: 3}", "replica"},
		{"souk-ui", "logLevel: loud", "logLevel"},
		{"souk-ui", "terminal: {enabled: true, namespace: platform-mesh-system}", "terminal.namespace"},
	} {
		if _, err := render(t, c.chart, c.values); err == nil || !strings.Contains(err.Error(), c.names) {
			t.Errorf("%s with %s gives %v", c.chart, c.values, err)
		}
	}
}

func TestANullForATextThatIsNeededIsRefusedByName(t *testing.T) {
	for _, chart := range []string{"souk-core", "souk-ui", "souk-lookup", "souk-plugins"} {
		loaded, err := loader.LoadDir("../../config/charts/" + chart)
		if err != nil {
			t.Fatal(err)
		}
		var visit func(format string, defaults map[string]any)
		visit = func(format string, defaults map[string]any) {
			for key, value := range defaults {
				inner, isMap := value.(map[string]any)
				text, _ := value.(string)
				switch {
				case key == "resources" || key == "pullPolicy":
					// Kubernetes has defaults of its own.
				case isMap:
					visit(fmt.Sprintf(format, key+": {%s}"), inner)
				case text != "" || key == "count":
					values := fmt.Sprintf(format, key+": null")
					if _, err := render(t, chart, values); err == nil || !strings.Contains(err.Error(), "missing property '"+key+"'") {
						t.Errorf("%s with %s gives %v", chart, values, err)
					}
				}
			}
		}
		visit("%s", loaded.Values)
	}
}
