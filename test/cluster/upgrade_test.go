//go:build cluster

package cluster_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/kube"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/souk-project/souk/internal/cli/deploy"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

// released is the commit of the last release.
const released = "8b69500"

// buildRelease returns the release's checkout, with its souk. It pushes an image with the release's core and lookup service.
func buildRelease(image string) string {
	GinkgoHelper()
	dir := filepath.Join(ToolsDir(), released)
	script := exec.CommandContext(Ctx, "sh", "-ec", `mkdir -p "$0" && git archive "$1" | tar -xC "$0" && cd "$0"
stamp="-s -w -X github.com/souk-project/souk/internal/kit/version.version=$1"
go build -buildvcs=false -ldflags="$stamp" ./cmd/souk
GOOS=linux GOARCH=$2 go build -buildvcs=false -ldflags="$stamp" -o usr/local/bin/ ./cmd/marketplace-* ./cmd/module-controller-manager ./cmd/lookup-service
tar -cf layer.tar usr`, dir, released, architecture())
	script.Dir, script.Stderr = Repository, GinkgoWriter
	Expect(script.Run()).To(Succeed())
	packed := Must(crane.Append(empty.Image, filepath.Join(dir, "layer.tar")))
	file := Must(packed.ConfigFile())
	file.OS, file.Architecture, file.Config.Env = "linux", architecture(), []string{"PATH=/usr/local/bin"}
	Expect(crane.Push(Must(mutate.ConfigFile(packed, file)), image)).To(Succeed())
	return dir
}

// helmInstall is Helm's command.
func helmInstall(chart, values string) {
	GinkgoHelper()
	kube.ManagedFieldsManager = "helm"
	config, flags := action.NewConfiguration(), genericclioptions.NewConfigFlags(false)
	flags.KubeConfig, flags.Namespace, flags.CacheDir = &kubeconfig, new(SystemNamespace), new(GinkgoT().TempDir())
	Expect(config.Init(flags, SystemNamespace, "secret")).To(Succeed())
	install, parsed := action.NewInstall(config), map[string]any{}
	install.Namespace, install.ReleaseName, install.WaitStrategy = SystemNamespace, "souk-core", kube.HookOnlyStrategy
	Expect(yaml.Unmarshal([]byte(values), &parsed)).To(Succeed())
	Must(install.Run(Must(loader.LoadDir(chart)), parsed))
}

var _ = Describe("The last release, installed by hand as its docs say", Ordered, func() {
	var (
		p      platform
		left   func() ([]string, error)
		tenant *Workspace
		group  string
		own    = map[string]map[string][]byte{}
	)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: SystemNamespace}}

	BeforeAll(func() {
		p, left = startKCP(), added()
		image := registry + "/souk:" + released
		dir, files := buildRelease(image), GinkgoT().TempDir()
		old := func(args ...string) Result {
			cmd := p.command("souk", args...)
			cmd.Path = filepath.Join(dir, "souk")
			return finish(cmd)
		}
		Expect(old("install", "--kubeconfig-dir="+files)).To(Printing("is installed"))

		own["souk-core-kubeconfigs"] = map[string][]byte{}
		for _, file := range Must(os.ReadDir(files)) {
			own["souk-core-kubeconfigs"][file.Name()] = []byte(ReadFile(filepath.Join(files, file.Name())))
		}
		own["souk-admin-kubeconfig"] = map[string][]byte{"kubeconfig": []byte(ReadFile(p.Path("kubeconfig")))}
		own["proxy-ca"] = map[string][]byte{corev1.TLSCertKey: []byte(ReadFile(p.proxyCA()))}
		for _, service := range []string{localstack.LookupService, VirtualWorkspace} {
			chain, key, err := cert.GenerateSelfSignedCertKey(service+"."+SystemNamespace+".svc", nil, nil)
			Expect(err).NotTo(HaveOccurred())
			own[service+"-tls"] = map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key}
		}
		Expect(cluster.Create(Ctx, namespace)).To(Succeed())
		for name, data := range own {
			Expect(cluster.Create(Ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: SystemNamespace, Name: name}, Data: data})).To(Succeed())
		}
		helmInstall(filepath.Join(dir, "config/charts/souk-core"),
			fmt.Sprintf("{image: {repository: %s/souk, tag: %q}, workloads: {replicas: 1}, frontProxy: {clientCASecret: proxy-ca}}", registry, released))
		ca := own[VirtualWorkspace+"-tls"][corev1.TLSCertKey]
		p.editFrontProxy((&deploy.FrontProxy{Namespace: SystemNamespace, CA: ca}).Mappings(), string(ca))
		Eventually(runningImages, patience).Should(ConsistOf(image, image, image))
		Eventually(old).WithArguments("modules", "enable", "lookup").Should(HaveCode(0))
		Eventually(runningImages, patience).Should(ConsistOf(image, image, image, image))
		tenant, group = p.offer()
	})

	It("is upgraded by one command, with its values, its Secrets and its module", func() {
		Expect(p.onCluster("install", "--image="+registry+"/souk:"+tag, timeout)).To(Printing("The core is installed and running"))
		Eventually(runningImages, patience).Should(SatisfyAll(HaveLen(4), HaveEach(registry+"/souk:"+tag)))
		p.isHealthy()
		Expect(p.souk("--context=acme", "marketplace", "list")).To(HaveField("Out", MatchRegexp(group+".*Installed")))
		for name, data := range own {
			Expect(Fetch[corev1.Secret](client.NewNamespacedClient(cluster, SystemNamespace), name)()).To(HaveField("Data", data))
		}
	})

	It("leaves only what the operator has made", func() {
		p.uninstall(tenant, group)
		theirs := []string{"Namespace /" + SystemNamespace, "ServiceAccount " + SystemNamespace + "/default", "ConfigMap " + SystemNamespace + "/kube-root-ca.crt"}
		for name := range own {
			theirs = append(theirs, "Secret "+SystemNamespace+"/"+name)
		}
		Eventually(left).Should(ConsistOf(theirs))
		Expect(cluster.Delete(Ctx, namespace)).To(Succeed())
		Eventually(left).Should(BeEmpty())
	})
})
