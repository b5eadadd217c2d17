package framework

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
)

// RuntimeCluster is a real kube-apiserver with the Gateway API's routes. It has no kubelet and no controllers.
type RuntimeCluster struct {
	client.Client
	Env *envtest.Environment
}

func GoCommand(args ...string) string {
	GinkgoHelper()
	cmd := exec.Command("go", args...) //nolint:noctx // A cold build may outlast a spec's context.
	cmd.Dir, cmd.Stderr = Repository, os.Stderr
	return strings.TrimSpace(string(Must(cmd.Output())))
}

// buildKubernetes returns the folder of kube-apiserver and etcd. Ginkgo's processes take turns, and a second build has nothing to do.
func buildKubernetes() string {
	GinkgoHelper()
	lock := flock.New(filepath.Join(ToolsDir(), "kube.lock"))
	Expect(lock.Lock()).To(Succeed())
	defer lock.Close()
	dir := filepath.Join(ToolsDir(), "kube") + string(filepath.Separator)
	GoCommand("build", "-modfile=tools/kube.mod", "-ldflags=-s -w -X k8s.io/component-base/version.gitVersion=v1.36.3", "-o", dir, "tool")
	return dir
}

func StartRuntimeCluster() *RuntimeCluster {
	GinkgoHelper()
	dir := buildKubernetes()
	// The build may have used up the spec's time.
	RenewContext()
	routes := filepath.Join(GoCommand("list", "-m", "-f={{.Dir}}", "sigs.k8s.io/gateway-api"), "config/crd/standard/gateway.networking.k8s.io_httproutes.yaml")

	env := &envtest.Environment{UseExistingCluster: new(false), CRDDirectoryPaths: []string{routes}, ErrorIfCRDPathMissing: true, ControlPlaneStartTimeout: 2 * time.Minute}
	env.ControlPlane.Etcd, env.ControlPlane.KubectlPath = &envtest.Etcd{Path: Must(Tied(GinkgoT().TempDir(), filepath.Join(dir, "server")))}, filepath.Join(BinDir, "kubectl")
	server := env.ControlPlane.GetAPIServer()
	server.Path = Must(Tied(GinkgoT().TempDir(), filepath.Join(dir, "kube-apiserver")))
	server.Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	config := Must(env.Start())
	DeferCleanup(env.Stop)

	kinds := runtime.NewScheme()
	Expect(errors.Join(scheme.AddToScheme(kinds), gatewayv1.Install(kinds))).To(Succeed())
	return &RuntimeCluster{Must(client.New(config, client.Options{Scheme: kinds})), env}
}

func (c *RuntimeCluster) CreateYAML(manifests string) {
	GinkgoHelper()
	for _, obj := range Objects(manifests) {
		Expect(c.Create(Ctx, obj)).To(Succeed())
	}
}

// Kubeconfig returns the path of a user's credentials.
func (c *RuntimeCluster) Kubeconfig(user string, groups ...string) string {
	return WriteTemp(Must(Must(c.Env.AddUser(envtest.User{Name: user, Groups: groups}, nil)).KubeConfig()))
}
