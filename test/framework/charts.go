package framework

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/kit/helm"
)

const SystemNamespace = modules.DefaultNamespace

// HelmInstall installs or upgrades one of Souk's charts for the built binaries, with values that are written as YAML.
func (c *RuntimeCluster) HelmInstall(release, chart, values string, args ...any) {
	GinkgoHelper()
	r := helm.Release{NamespacedName: types.NamespacedName{Namespace: SystemNamespace, Name: release}, Source: helm.Source{URI: "builtin://" + chart}}
	Expect(yaml.Unmarshal(fmt.Appendf(nil, values, args...), &r.Values)).To(Succeed())
	// A built-in chart has the version of the program that loads it, and the tests' has none.
	r.Values["image"] = map[string]any{"tag": Version}
	Expect(helm.Cluster{Config: c.Env.Config, Fetch: helm.Fetcher{}.Fetch}.Ensure(Ctx, r)).To(Succeed())
}

func (c *RuntimeCluster) System() client.Client {
	return client.NewNamespacedClient(c, SystemNamespace)
}

func (c *RuntimeCluster) PutSecret(name string, data map[string][]byte) {
	GinkgoHelper()
	Expect(c.System().Create(Ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data})).To(Succeed())
}

func (c *RuntimeCluster) Deployments() ([]string, error) {
	var list appsv1.DeploymentList
	err := c.System().List(Ctx, &list)
	var names []string
	for _, d := range list.Items {
		names = append(names, d.Name)
	}
	return names, err
}

// PodSandbox is a pod's own address and file system on this machine.
type PodSandbox struct {
	BindAddress, MountPath string
}

func NewPodSandbox() PodSandbox {
	return PodSandbox{fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(250), rand.IntN(250), 1+rand.IntN(250)), GinkgoT().TempDir()}
}

// String gives the values that put a part there, without their braces.
func (s PodSandbox) String() string {
	return fmt.Sprintf("bindAddress: %s, mountPath: %q", s.BindAddress, s.MountPath)
}

// AdmitPod returns a Deployment's pod, as the cluster would admit it.
func (c *RuntimeCluster) AdmitPod(name string) *corev1.Pod {
	GinkgoHelper()
	Eventually(c.Deployments).Should(ContainElement(name))
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: Must(Fetch[appsv1.Deployment](c.System(), name)()).Spec.Template.Spec}
	Expect(c.System().Create(Ctx, pod, client.DryRunAll)).To(Succeed())
	return pod
}

// RunPod plays the kubelet: it mounts the pod's volumes, runs exactly its command and arguments, and waits for its probes.
func (c *RuntimeCluster) RunPod(name string, at PodSandbox) *gexec.Session {
	GinkgoHelper()
	pod := c.AdmitPod(name)
	c.Mount(pod)
	container := pod.Spec.Containers[0]
	cmd := Command(container.Command[0], container.Args...)
	for _, variable := range container.Env {
		limit := container.Resources.Limits[corev1.ResourceName(strings.TrimPrefix(variable.ValueFrom.ResourceFieldRef.Resource, "limits."))]
		cmd.Env = append(cmd.Env, fmt.Sprint(variable.Name, "=", limit.Value()))
	}
	session := Start(cmd)
	for _, probe := range []*corev1.Probe{container.StartupProbe, container.LivenessProbe, container.ReadinessProbe} {
		Eventually(Get(http.DefaultClient, fmt.Sprintf("http://%s:%d%s", at.BindAddress, probe.HTTPGet.Port.IntVal, probe.HTTPGet.Path))).Should(HaveCode(http.StatusOK))
	}
	return session
}

func (c *RuntimeCluster) Mount(pod *corev1.Pod) {
	GinkgoHelper()
	for i, mount := range pod.Spec.Containers[0].VolumeMounts {
		volume := pod.Spec.Volumes[i]
		Expect([]string{mount.Name, mount.SubPath}).To(Equal([]string{volume.Name, ""}))
		Expect(os.MkdirAll(mount.MountPath, 0o700)).To(Succeed())
		for name, content := range c.filesOf(pod, volume) {
			Expect(os.WriteFile(filepath.Join(mount.MountPath, name), []byte(content), 0o600)).To(Succeed())
		}
	}
}

func (c *RuntimeCluster) filesOf(pod *corev1.Pod, volume corev1.Volume) map[string]string {
	GinkgoHelper()
	files, sources := map[string]string{}, cmp.Or(volume.Projected, &corev1.ProjectedVolumeSource{}).Sources
	if volume.ConfigMap != nil {
		sources = append(sources, corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: volume.ConfigMap.LocalObjectReference}})
	}
	for _, source := range sources {
		if source.ConfigMap != nil {
			maps.Copy(files, Must(Fetch[corev1.ConfigMap](c.System(), source.ConfigMap.Name)()).Data)
			continue
		}
		request, account := &authenticationv1.TokenRequest{}, Must(Fetch[corev1.ServiceAccount](c.System(), pod.Spec.ServiceAccountName)())
		Expect(c.SubResource("token").Create(Ctx, account, request)).To(Succeed())
		files[source.ServiceAccountToken.Path] = request.Status.Token
	}
	if volume.Secret != nil {
		data := Must(Fetch[corev1.Secret](c.System(), volume.Secret.SecretName)()).Data
		for _, item := range volume.Secret.Items {
			Expect(data).To(HaveKey(item.Key))
			files[item.Path] = string(data[item.Key])
		}
		for key := range data {
			if len(volume.Secret.Items) == 0 {
				files[key] = string(data[key])
			}
		}
	}
	return files
}
