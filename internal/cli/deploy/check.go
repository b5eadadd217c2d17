package deploy

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	kubeversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/cli/doctor"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/helm"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// minKubernetes is the first version whose pods can sleep before they stop, by default.
var minKubernetes = kubeversion.MajorMinor(1, 30)

// check is the examination of what a plan needs.
type check struct {
	*Plan
	doctor.Reporter
}

// Check reports each prerequisite of the core, of the named modules, and of those that the values configure. It changes nothing.
func (p *Plan) Check(ctx context.Context, named []string, report func(doctor.Finding)) {
	c := &check{p, doctor.Reporter{Subject: "kcp", Report: report}}
	c.checkKCP(ctx)
	c.Subject = doctor.Core
	c.checkCredentials()
	if p.cluster != nil {
		c.checkCluster(ctx)
		c.checkRights(ctx, p.objects)
		c.checkObjects(ctx, p.objects, p.Release.Namespace, p.kubeconfigs, p.admin)
	}
	for _, name := range install.BuiltIn() {
		c.Subject = name
		c.checkModule(ctx, p.objects, name, slices.Contains(named, name) || p.values.get("moduleController.chartValues."+name) != nil)
	}
}

func render(release helm.Release) ([]*unstructured.Unstructured, error) {
	manifest, err := helm.Template(release)
	// The chart has a default for each key that its schema requires. Helm keeps only the text of the schema's error.
	if err != nil && strings.Contains(err.Error(), "missing propert") {
		return nil, fmt.Errorf("a null removes a default that the chart needs; to go back to a default, use --unset: %w", err)
	} else if err != nil {
		return nil, err
	}
	return install.Decode([]byte(manifest))
}

func (c *check) checkKCP(ctx context.Context) {
	config := rest.CopyConfig(c.KCP)
	config.Timeout = callTimeout
	root, err := install.Root(config)
	if err != nil {
		c.Found(doctor.Failure, "pass the kubeconfig of kcp's admin with --kubeconfig", "%v", err)
		return
	}
	if root.Version == kcpapi.V1alpha1 {
		c.Found(doctor.Warning, "use kcp v0.32 in production", "this kcp does not enforce the verbs of permission claims, and its front-proxy cannot route entries")
	} else {
		c.OK("it serves the APIs that Souk needs")
	}
	if allowed, err := may(ctx, root, everything); err != nil || !allowed {
		c.Found(doctor.Failure, "pass the kubeconfig of kcp's admin with --kubeconfig", "you are not an admin of the workspace root%s", because(err))
	} else {
		c.OK("you are an admin of the workspace root")
	}
}

func because(err error) string {
	if err == nil {
		return ""
	}
	return ": " + err.Error()
}

func (c *check) checkCredentials() {
	switch chosen, err := c.credentials, c.credentialsErr; {
	case c.admin == "":
	case err != nil:
		c.Found(doctor.Failure, "use a certificate or a token that lasts over a week, or name a Secret of your own in moduleController.adminKubeconfigSecret",
			"the module controller cannot run with your credentials for kcp, as %v", err)
	case chosen == nil:
		c.OK("the module controller keeps its credentials for kcp")
	default:
		text := map[bool]string{true: "keeps its", false: "gets your"}[chosen.isStored]
		if chosen.end.IsZero() {
			c.OK("the module controller %s credentials for kcp", text)
		} else {
			c.OK("the module controller %s credentials for kcp; run `souk install` with new ones before %s", text, chosen.end.UTC().Format(time.DateOnly))
		}
	}
	if c.isFirst && c.values.get("frontProxy.clientCASecret") == nil {
		c.Found(doctor.Failure, `pass --front-proxy-ca-secret or --front-proxy-ca; if kcp has no front-proxy, pass --set frontProxy.clientCASecret=""`,
			"the CA of the front-proxy's client certificate is not known, so the users whom the proxy signs in would get 401")
	}
}

func (c *check) checkCluster(ctx context.Context) {
	var running *kubeversion.Version
	info, err := discovery.NewDiscoveryClientForConfigOrDie(c.Cluster).ServerVersion()
	if err == nil {
		running, err = kubeversion.ParseGeneric(info.GitVersion)
	}
	switch {
	case err != nil:
		c.Found(doctor.Failure, "check --runtime-kubeconfig", "the cluster's version cannot be read: %v", err)
	case strings.Contains(info.GitVersion, "+kcp"):
		c.Found(doctor.Failure, "name the cluster that is to run Souk's pods", "--runtime-kubeconfig leads to a kcp")
	case running.LessThan(minKubernetes):
		c.Found(doctor.Failure, "upgrade the cluster", "Kubernetes %s is older than v%s", info.GitVersion, minKubernetes)
	default:
		c.OK("Kubernetes %s is v%s or later", info.GitVersion, minKubernetes)
	}
	if namespace, err := c.namespace(ctx, c.Release.Namespace); err == nil && namespace.DeletionTimestamp != nil {
		c.Found(doctor.Failure, "wait until it is gone", "the namespace %s is being deleted", namespace.Name)
	}
}

// checkModule renders a module's chart as the module controller would. A mistake in its values counts even if the module is not planned.
func (c *check) checkModule(ctx context.Context, core []*unstructured.Unstructured, name string, planned bool) {
	i := slices.IndexFunc(core, func(obj *unstructured.Unstructured) bool { return obj.GetName() == "module-chart-values" })
	if i < 0 {
		return
	}
	release, err := moduleRelease(name, core[i])
	var objects []*unstructured.Unstructured
	if err == nil {
		objects, err = render(release)
	}
	switch {
	case err != nil:
		c.Subject = doctor.Core
		c.Found(doctor.Failure, "correct moduleController.chartValues", "the module %s cannot run with its values: %v", name, err)
	case planned && c.cluster != nil:
		c.checkReach(ctx, core, objects)
		c.checkObjects(ctx, objects, release.Namespace, install.KubeconfigSecret(name))
	}
}

func moduleRelease(name string, sharedValues *unstructured.Unstructured) (helm.Release, error) {
	text, _, _ := unstructured.NestedString(sharedValues.Object, "data", "values.yaml")
	shared, err := parseValues([]byte(text))
	if err != nil {
		return helm.Release{}, err
	}
	definition, err := install.BuiltInDefinition(name)
	if err != nil {
		return helm.Release{}, err
	}
	chart, own := definition.Spec.Chart, map[string]any{}
	if chart.Values != nil {
		if err := json.Unmarshal(chart.Values.Raw, &own); err != nil {
			return helm.Release{}, fmt.Errorf("read the definition's values: %w", err)
		}
	}
	source := helm.Source(chart.ChartSource)
	return helm.Release{
		NamespacedName: types.NamespacedName{Namespace: modules.DefaultNamespace, Name: name}, Source: source, Values: loader.MergeMaps(source.OwnValues(shared), own),
	}, nil
}

// checkReach sees that the module controller has a Role in each namespace of a module's objects.
func (c *check) checkReach(ctx context.Context, core, objects []*unstructured.Unstructured) {
	reached := []string{""}
	// On a cluster, the chart also finds the terminals' namespace by itself.
	if terminals, err := c.namespace(ctx, c.values.terminalNamespace()); err == nil && terminals.UID != "" {
		reached = append(reached, terminals.Name)
	}
	for _, obj := range core {
		if obj.GetKind() == "Role" {
			reached = append(reached, obj.GetNamespace())
		}
	}
	for _, obj := range objects {
		if namespace := obj.GetNamespace(); c.values.get("moduleController.clusterAdmin") != true && !slices.Contains(reached, namespace) {
			reached = append(reached, namespace)
			c.Found(doctor.Failure, "add it to moduleController.namespaces, or configure the module in moduleController.chartValues."+c.Subject,
				"the module controller gets no rights in the namespace %s", namespace)
		}
	}
}
