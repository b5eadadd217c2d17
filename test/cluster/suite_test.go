//go:build cluster

// Package cluster_test runs Souk's images on a cluster that has nodes, beside a kcp on this machine. CONTRIBUTING.md says what it needs.
package cluster_test

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	. "github.com/souk-project/souk/test/framework"
)

var (
	// These come from the environment.
	kubeconfig, hostAddress, registry, terminalBase, gateway, gatewayURL string

	config  *rest.Config
	cluster client.Client
	// tag is new for each run, so that no node has an earlier build under it.
	tag = Unique("test")
)

// patience bounds a hang on a node that is emulated.
const patience = 15 * time.Minute

func TestCluster(t *testing.T) {
	log.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(5 * time.Minute)
	SetDefaultEventuallyPollingInterval(time.Second)
	RunSpecs(t, "On a cluster")
}

var _ = BeforeSuite(func() {
	for name, value := range map[string]*string{
		"KUBECONFIG": &kubeconfig, "SOUK_KCP": &KCPBinary, "SOUK_HOST_ADDRESS": &hostAddress, "SOUK_REGISTRY": &registry, "SOUK_GATEWAY": &gateway, "SOUK_GATEWAY_URL": &gatewayURL,
	} {
		*value = os.Getenv(name)
		Expect(*value).NotTo(BeEmpty(), "set %s, as CONTRIBUTING.md describes", name)
	}
	config = Must(clientcmd.BuildConfigFromFlags("", kubeconfig))
	config.QPS = -1
	cluster = Must(client.New(config, client.Options{}))
	// Each wait has a timeout of its own, and Ginkgo one for the whole.
	Ctx = context.Background()
	for _, name := range []string{SystemNamespace, "terminal-sessions"} {
		Expect(cluster.Get(Ctx, client.ObjectKey{Name: name}, &corev1.Namespace{})).To(MatchError(ContainSubstring("not found")), "the cluster must not have the namespace %s, which the specs delete", name)
	}

	BinDir = string(BuildBinaries())
	terminalBase = os.Getenv("SOUK_TERMINAL_BASE")
	if terminalBase == "" {
		terminalBase = "bash:5.2"
	}
	images := Make("images", "VERSION="+tag, "REGISTRY="+registry, "IMAGE_PLATFORMS=linux/"+architecture(), "TERMINAL_BASE="+terminalBase)
	images.Stdout, images.Stderr = GinkgoWriter, GinkgoWriter
	Expect(images.Run()).To(Succeed())
})

var _ = JustAfterEach(func() {
	if CurrentSpecReport().Failed() {
		Run(Command("kubectl", "--kubeconfig="+kubeconfig, "get", "pods,events", "--all-namespaces"))
		Run(Command("kubectl", "--kubeconfig="+kubeconfig, "logs", "--namespace="+SystemNamespace, "--selector=app.kubernetes.io/part-of=souk", "--prefix"))
	}
})

func architecture() string {
	var nodes corev1.NodeList
	Expect(cluster.List(Ctx, &nodes)).To(Succeed())
	Expect(nodes.Items).NotTo(BeEmpty(), "the cluster must have a node")
	return nodes.Items[0].Status.NodeInfo.Architecture
}

// inventory names every object on the cluster, but for those that Kubernetes makes and drops by itself.
func inventory() (names []string, _ error) {
	groups, err := discovery.NewDiscoveryClientForConfigOrDie(config).ServerPreferredResources()
	for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, groups) {
		for _, resource := range group.APIResources {
			list := metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: group.GroupVersion, Kind: resource.Kind}}
			if err == nil && !slices.Contains([]string{"Event", "Lease", "CertificateSigningRequest"}, resource.Kind) {
				err = cluster.List(Ctx, &list)
			}
			for _, obj := range list.Items {
				if !strings.HasPrefix(obj.Namespace, "kube-") {
					names = append(names, resource.Kind+" "+client.ObjectKeyFromObject(&obj).String())
				}
			}
		}
	}
	return names, err
}

// souksOwn matches the objects outside any namespace that Souk makes.
var souksOwn = regexp.MustCompile(`^(Namespace /(` + SystemNamespace + `|terminal-sessions|org-acme-.*)|ClusterRole(Binding)? /souk:.*)$`)

// added returns a function for Eventually that names what the cluster has gained since. It also sweeps up after specs that fail.
func added() func() ([]string, error) {
	before := Must(inventory())
	gained := func() ([]string, error) {
		now, err := inventory()
		return slices.DeleteFunc(now, func(name string) bool { return slices.Contains(before, name) }), err
	}
	DeferCleanup(func() {
		for _, name := range Must(gained()) {
			if kind, objectName, _ := strings.Cut(name, " /"); souksOwn.MatchString(name) {
				version := map[bool]string{true: "v1", false: "rbac.authorization.k8s.io/v1"}[kind == "Namespace"]
				Expect(cluster.Delete(Ctx, Objects("{apiVersion: %s, kind: %s, metadata: {name: %q}}", version, kind, objectName)[0])).To(Succeed())
			}
		}
		Eventually(gained).ShouldNot(ContainElement(MatchRegexp(souksOwn.String())))
	})
	return gained
}

// runningImages returns the image of each of Souk's pods, or the reason why that pod does not count yet.
func runningImages() (images []string, _ error) {
	var pods corev1.PodList
	err := cluster.List(Ctx, &pods, client.InNamespace(SystemNamespace))
	for _, pod := range pods.Items {
		if status := pod.Status.ContainerStatuses; len(status) == 0 || !status[0].Ready {
			images = append(images, pod.Name+" is not ready")
		} else {
			images = append(images, pod.Spec.Containers[0].Image)
		}
	}
	return images, err
}
