package e2e_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/souk-project/souk/test/framework"
)

// runtimeCluster is a real kube-apiserver with the Gateway API's routes. It has no kubelet and no controllers.
type runtimeCluster struct {
	client.Client
	env *envtest.Environment
}

func goCommand(args ...string) string {
	GinkgoHelper()
	cmd := exec.Command("go", args...) //nolint:noctx // A cold build may outlast a spec's context.
	cmd.Dir, cmd.Stderr = repository, os.Stderr
	return strings.TrimSpace(string(must(cmd.Output())))
}

// buildKubernetes returns the folder of kube-apiserver and etcd. Ginkgo's processes take turns, and a second build has nothing to do.
func buildKubernetes() string {
	GinkgoHelper()
	lock := flock.New(filepath.Join(toolsDir(), "kube.lock"))
	Expect(lock.Lock()).To(Succeed())
	defer lock.Close()
	dir := filepath.Join(toolsDir(), "kube") + string(filepath.Separator)
	goCommand("build", "-modfile=tools/kube.mod", "-ldflags=-s -w -X k8s.io/component-base/version.gitVersion=v1.36.3", "-o", dir, "tool")
	return dir
}

func startRuntimeCluster() *runtimeCluster {
	GinkgoHelper()
	dir := buildKubernetes()
	// The build may have used up the spec's time.
	renewContext()
	routes := filepath.Join(goCommand("list", "-m", "-f={{.Dir}}", "sigs.k8s.io/gateway-api"), "config/crd/standard/gateway.networking.k8s.io_httproutes.yaml")

	env := &envtest.Environment{UseExistingCluster: new(false), CRDDirectoryPaths: []string{routes}, ErrorIfCRDPathMissing: true, ControlPlaneStartTimeout: 2 * time.Minute}
	env.ControlPlane.Etcd, env.ControlPlane.KubectlPath = &envtest.Etcd{Path: must(framework.Tied(GinkgoT().TempDir(), filepath.Join(dir, "server")))}, filepath.Join(binDir, "kubectl")
	server := env.ControlPlane.GetAPIServer()
	server.Path = must(framework.Tied(GinkgoT().TempDir(), filepath.Join(dir, "kube-apiserver")))
	server.Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	config := must(env.Start())
	DeferCleanup(env.Stop)

	kinds := runtime.NewScheme()
	Expect(errors.Join(scheme.AddToScheme(kinds), gatewayv1.Install(kinds))).To(Succeed())
	return &runtimeCluster{must(client.New(config, client.Options{Scheme: kinds})), env}
}

func (c *runtimeCluster) create(manifests string) {
	GinkgoHelper()
	for _, obj := range objects(manifests) {
		Expect(c.Create(ctx, obj)).To(Succeed())
	}
}

// kubeconfig returns the path of a user's credentials.
func (c *runtimeCluster) kubeconfig(user string, groups ...string) string {
	return writeTemp(must(must(c.env.AddUser(envtest.User{Name: user, Groups: groups}, nil)).KubeConfig()))
}
