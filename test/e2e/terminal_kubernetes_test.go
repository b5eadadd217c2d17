package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/localstack"
	"github.com/souk-project/souk/internal/terminal/protocol"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("The kubernetes runtime", Label("terminal"), Ordered, ContinueOnFailure, func() {
	const namespace = "terminal-sessions"
	var (
		cluster    *RuntimeCluster
		in         client.Client
		user       *Workspace
		kubeconfig string
		running    *Replica
	)
	startWith := func(args ...string) {
		if running != nil {
			Eventually(running.Terminate()).Should(gexec.Exit())
		}
		running = StartReplica(TerminalController, append([]string{"--runtime=kubernetes", "--runtime-kubeconfig=" + kubeconfig, "--terminal-image=souk-terminal"}, args...)...)
	}
	BeforeAll(func() {
		cluster = StartRuntimeCluster()
		cluster.CreateYAML("apiVersion: v1\nkind: Namespace\nmetadata: {name: platform-mesh-system}")
		cluster.HelmInstall("terminal", "souk-ui", "terminal: {enabled: true}")
		in, kubeconfig = client.NewNamespacedClient(cluster, namespace), cluster.Kubeconfig("system:serviceaccount:platform-mesh-system:terminal-controller-manager")
		user = NewTerminalUser()
		Pause(TerminalController)
	})
	BeforeEach(func() { startWith() })

	kinds := func(name string) []client.Object {
		named := metav1.ObjectMeta{Namespace: namespace, Name: name}
		return []client.Object{&corev1.Pod{ObjectMeta: named}, &corev1.Service{ObjectMeta: named}, &gatewayv1.HTTPRoute{ObjectMeta: named}, &networkingv1.NetworkPolicy{ObjectMeta: named}}
	}
	// versions has an item for each of a workload's objects that exists.
	versions := func(name string) []string {
		var all []string
		for _, obj := range kinds(name) {
			Expect(client.IgnoreNotFound(in.Get(Ctx, client.ObjectKeyFromObject(obj), obj))).To(Succeed())
			if obj.GetUID() != "" {
				all = append(all, obj.GetResourceVersion())
			}
		}
		return all
	}
	// The specs play the kubelet and the Gateway.
	setPod := func(name, status string) {
		Expect(in.Status().Patch(Ctx, kinds(name)[0], MergePatch("status: "+status))).To(Succeed())
	}
	const podReady = "{phase: Running, conditions: [{type: Ready, status: 'True'}]}"
	setRoute := func(name string, status metav1.ConditionStatus, reason string) {
		route := Must(Fetch[gatewayv1.HTTPRoute](in, name)())
		route.Status.Parents = []gatewayv1.RouteParentStatus{{ParentRef: route.Spec.ParentRefs[0], ControllerName: "example.com/gateway"}}
		meta.SetStatusCondition(&route.Status.Parents[0].Conditions, metav1.Condition{Type: "Accepted", Status: status, Reason: reason, ObservedGeneration: route.Generation})
		Expect(in.Status().Update(Ctx, route)).To(Succeed())
	}
	starting := func(w *Workspace, name string) string {
		return w.StartTerminal(name, terminal.PhaseCreating).Status.PodName
	}

	It("makes a restricted pod whose own command serves the creator, and is Ready once pod and route are", func() {
		Expect(in.Create(Ctx, Objects("apiVersion: v1\nkind: Pod\nmetadata: {name: plain}\nspec: {containers: [{name: a, image: a}]}")[0])).To(MatchError(ContainSubstring("PodSecurity")))
		name := starting(user, "mine")
		t, pod := Must(user.Terminal("mine")()), Must(Fetch[corev1.Pod](in, name)())
		Expect(name).To(Equal("terminal-" + user.Cluster.String() + "-" + string(t.UID)))
		container := pod.Spec.Containers[0]
		Expect(pod.Spec).To(SatisfyAll(HaveField("AutomountServiceAccountToken", HaveValue(BeFalse())), HaveField("ActiveDeadlineSeconds", Not(BeNil()))))
		Expect(container.Resources.Limits).To(SatisfyAll(HaveKey(corev1.ResourceCPU), HaveKey(corev1.ResourceMemory)))
		Expect(Fetch[corev1.Service](in, name)()).To(HaveField("Spec.Selector", WithTransform(func(s map[string]string) bool {
			return len(s) > 0 && labels.SelectorFromSet(s).Matches(labels.Set(pod.Labels))
		}, BeTrue())))
		rule := Must(Fetch[gatewayv1.HTTPRoute](in, name)()).Spec.Rules[0]
		Expect([]any{*rule.Matches[0].Path.Value, *rule.Filters[0].URLRewrite.Path.ReplacePrefixMatch, string(rule.BackendRefs[0].Name)}).To(Equal([]any{"/terminals/" + t.Status.SessionID, "/", name}))

		By("running its command and environment, with its volumes and port moved to this machine")
		address, memory := "127.0.0.1:"+FreePort(), ""
		moves := []string{fmt.Sprint("=:", container.Ports[0].ContainerPort), "=" + address}
		for i, mount := range container.VolumeMounts {
			moves = append(moves, "="+mount.MountPath, "="+GinkgoT().TempDir())
			if pod.Spec.Volumes[i].EmptyDir.Medium == corev1.StorageMediumMemory {
				memory = moves[len(moves)-1][1:]
			}
		}
		moved := strings.NewReplacer(moves...)
		cmd := Command(container.Command[0])
		for _, arg := range container.Args {
			cmd.Args = append(cmd.Args, moved.Replace(arg))
		}
		for _, variable := range container.Env {
			cmd.Env = append(cmd.Env, moved.Replace(variable.Name+"="+variable.Value))
		}
		Expect(cmd.Args).To(ContainElement("--listen=" + address))
		Start(cmd)
		for _, probe := range []*corev1.Probe{container.ReadinessProbe, container.LivenessProbe} {
			Eventually(Get(http.DefaultClient, "http://"+address+probe.HTTPGet.Path)).Should(HaveCode(http.StatusOK))
		}
		Connect("http://"+address+"/ws", Shared.Root.Config.BearerToken).ClosesWith(1008, "another user")
		l := Connect("http://"+address+"/ws", user.Config.BearerToken)
		l.Run("kubectl auth whoami", "Username +"+localstack.AcmeAdmin)
		l.Run("echo $KUBECONFIG", memory+"/credentials")

		setPod(name, podReady)
		Eventually(user.Terminal("mine")).Should(BeUnready(terminal.ReasonStarting, "Gateway"))
		setRoute(name, metav1.ConditionTrue, "Accepted")
		Eventually(user.Terminal("mine")).Should(HaveField("Status.Phase", terminal.PhaseReady))

		By("writing nothing after a restart, and ending the Terminal when its agent has")
		before := versions(name)
		startWith()
		Eventually(func() float64 { return Metric(running.MetricsURL, "controller_runtime_reconcile_total") }).Should(BeNumerically(">", 0))
		starting(user, "later")
		Expect(versions(name)).To(Equal(before))
		Expect(Get(http.DefaultClient, running.MetricsURL)()).NotTo(HaveField("Body", ContainSubstring(`method="PUT"`)))
		setPod(name, "{phase: Succeeded}")
		user.LosesTerminal("mine")
		Eventually(versions).WithArguments(name).Should(BeEmpty())
	})

	It("allows egress only to kcp and DNS, unless it may go online", func() {
		name := starting(user, "mine")
		egress := func() ([]byte, error) {
			return json.Marshal(Must(Fetch[networkingv1.NetworkPolicy](in, name)()).Spec.Egress)
		}
		Expect(egress()).To(MatchJSON(Must(yaml.YAMLToJSON(fmt.Appendf(nil, `
- to: [{ipBlock: {cidr: 127.0.0.1/32}}]
  ports: [{protocol: TCP, port: %d}]
- to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}, podSelector: {matchLabels: {k8s-app: kube-dns}}}]
  ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]`, portOf(Shared.KCPURL()))))))
		startWith("--allow-online")
		Eventually(egress).Should(ContainSubstring("0.0.0.0/0"))
		startWith()
		Eventually(egress).ShouldNot(ContainSubstring("0.0.0.0/0"))

		By("following the setting allowOnline on the runtime cluster, without a restart")
		Replace(ModuleController, "--runtime-kubeconfig="+cluster.Kubeconfig("operator", "system:masters"))
		startWith("--settings-kubeconfig=" + kubeconfig)
		SetFor("terminal", "allowOnline=true")
		Eventually(egress).Should(ContainSubstring("0.0.0.0/0"))
		Expect(Operator().Modules("set", "terminal", "--unset=allowOnline")).To(Printing("accepted"))
		Eventually(egress).ShouldNot(ContainSubstring("0.0.0.0/0"))
		SetFor("terminal", "allowOnline=true")
		Eventually(egress).Should(ContainSubstring("0.0.0.0/0"))

		By("letting a flag override it")
		startWith("--settings-kubeconfig="+kubeconfig, "--allow-online=false")
		Eventually(egress).ShouldNot(ContainSubstring("0.0.0.0/0"))
	})

	It("repairs drift", func() {
		name := starting(user, "mine")
		for i, drift := range []string{"metadata: {labels: null}", "spec: {selector: {drift: drift}}", "spec: {hostnames: [drift.example.com]}", "spec: {egress: [{ports: [{port: drift}]}]}"} {
			obj := kinds(name)[i]
			Expect(in.Patch(Ctx, obj, MergePatch(drift))).To(Succeed())
			Eventually(func(g Gomega) {
				obj = kinds(name)[i]
				g.Expect(in.Get(Ctx, client.ObjectKeyFromObject(obj), obj)).To(Succeed())
				obj.SetManagedFields(nil)
				g.Expect(json.Marshal(obj)).NotTo(ContainSubstring("drift"))
				g.Expect(obj.GetLabels()).To(ContainElement(name))
			}).Should(Succeed())
			Expect(in.Delete(Ctx, obj)).To(Succeed())
			Eventually(versions).WithArguments(name).Should(HaveLen(4))
		}
	})

	It("gives Failed and the reason for what cannot start", func() {
		name := starting(user, "mine")
		setRoute(name, metav1.ConditionFalse, "NotAllowedByListeners")
		Eventually(user.Terminal("mine")).Should(BeUnready("NotAllowedByListeners", "Gateway refuses"))
		setPod(name, "{containerStatuses: [{name: terminal, image: a, imageID: '', ready: false, restartCount: 0, state: {waiting: {reason: ErrImagePull, message: no such image}}}]}")
		Eventually(user.Terminal("mine")).Should(SatisfyAll(BeUnready("ErrImagePull", "no such image"), HaveField("Status.Phase", terminal.PhaseFailed)))

		startWith("--terminal-image= padded")
		Expect(user.StartTerminal("refused", terminal.PhaseFailed)).To(BeUnready(terminal.ReasonRefused, "image"))
	})

	DescribeTable("has souk terminal fail with the reason why its pod has gone", func(code websocket.StatusCode, fate func(name string), reason string) {
		user, gone := NewTerminalUser(), make(chan struct{})
		agent := NewOrigin(func(w http.ResponseWriter, r *http.Request) {
			if await.IsClosed(gone) {
				http.Error(w, "no endpoint", http.StatusServiceUnavailable)
				return
			}
			socket := Must(websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{protocol.Subprotocol}}))
			_ = socket.Write(r.Context(), websocket.MessageBinary, []byte("0prompt"))
			<-gone
			if code == protocol.CloseEnded {
				_ = socket.Close(code, protocol.Stopped)
			}
			_ = socket.CloseNow()
		})
		cmd := user.Command("souk", "terminal", "--terminal-url="+agent.URL)
		Must(cmd.StdinPipe())
		session := Start(cmd)
		var terminals terminal.TerminalList
		Eventually(func() ([]terminal.Terminal, error) {
			err := user.List(Ctx, &terminals)
			return terminals.Items, err
		}).Should(ConsistOf(HaveField("Status.Phase", terminal.PhaseCreating)))
		name := terminals.Items[0].Status.PodName
		Eventually(versions).WithArguments(name).Should(HaveLen(4))
		setPod(name, podReady)
		setRoute(name, metav1.ConditionTrue, "Accepted")
		Eventually(session).Should(gbytes.Say("prompt"))
		close(gone)
		fate(name)
		Eventually(session).Should(gexec.Exit(1))
		Expect(session.Err).To(gbytes.Say(reason))
	},
		Entry("out of memory", websocket.StatusAbnormalClosure, func(name string) {
			setPod(name, "{phase: Failed, containerStatuses: [{name: terminal, image: a, imageID: '', ready: false, restartCount: 0, state: {terminated: {exitCode: 137, reason: OOMKilled}}}]}")
		}, "ran out of memory: it may use 256Mi"),
		Entry("out of disk", protocol.CloseEnded, func(name string) {
			By("reporting the agent's orderly end before the eviction, as a kubelet may")
			setPod(name, "{containerStatuses: [{name: terminal, image: a, imageID: '', ready: false, restartCount: 0, state: {terminated: {exitCode: 0, finishedAt: '"+time.Now().UTC().Format(time.RFC3339)+"'}}}]}")
			Consistently(versions, "2s").WithArguments(name).Should(HaveLen(4))
			setPod(name, "{phase: Failed, reason: Evicted, message: 'Usage of EmptyDir volume home exceeds the limit. '}")
		}, "volume home exceeds the limit. Open another terminal"),
		Entry("deleted", protocol.CloseEnded, func(name string) { Expect(in.Delete(Ctx, kinds(name)[0])).To(Succeed()) }, "pod was deleted"),
	)

	It("leaves nothing behind a deleted workspace, binding or Terminal, and touches nothing else", func() {
		cluster.CreateYAML("apiVersion: v1\nkind: Service\nmetadata: {namespace: " + namespace + ", name: terminal-foreign}\nspec: {ports: [{port: 1}]}")
		deleted, unbound := NewTerminalUser(), NewTerminalUser()
		kept, missed := starting(user, "same"), starting(user, "missed")
		gone, before := []string{starting(deleted, "same"), starting(unbound, "same")}, versions(kept)

		Shared.Enter(paths.OrgsRoot, localstack.Admin).Remove(&tenancyv1alpha1.Workspace{}, deleted.Path.Base())
		unbound.Remove(unbound.Version.NewBinding(), terminal.ExportName)
		for _, name := range gone {
			Eventually(versions).WithArguments(name).Should(BeEmpty())
		}

		By("deleting one while the controller is down, which no finalizer holds up")
		Eventually(running.Terminate()).Should(gexec.Exit(0))
		user.Remove(&terminal.Terminal{}, "missed")
		user.LosesTerminal("missed")
		Expect(versions(missed)).To(HaveLen(4))
		startWith()
		Eventually(versions).WithArguments(missed).Should(BeEmpty())
		Expect(versions(kept)).To(SatisfyAll(HaveLen(4), Equal(before)))
		Expect(versions("terminal-foreign")).To(HaveLen(1))
	})

	It("has its objects cleared when the module is switched off, with its controller already gone", func() {
		name := starting(user, "mine")
		cluster.CreateYAML(`{apiVersion: v1, kind: Service, spec: {ports: [{port: 1}]}, metadata: {namespace: ` + namespace + `, name: other-platform,
  labels: {modules.platform-mesh.io/module: terminal, modules.platform-mesh.io/platform: other}}}`)
		Eventually(running.Terminate()).Should(gexec.Exit(0))
		Expect(versions(name)).To(HaveLen(4))

		Replace(ModuleController, "--runtime-kubeconfig="+cluster.Kubeconfig("operator", "system:masters"))
		SwitchOff("terminal")
		Expect(versions(name)).To(BeEmpty())
		Expect(versions("other-platform")).To(HaveLen(1))
		user.LosesTerminal("mine")
	})
})
