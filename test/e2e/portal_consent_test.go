package e2e_test

import (
	"os"
	"path/filepath"

	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("The portal, where access is granted and objects are deleted,", Label("portal"), Ordered, ContinueOnFailure, func() {
	var (
		provider, tenant *Workspace
		group            string
	)
	BeforeAll(NeedBrowser)
	BeforeEach(func() { provider, tenant, group = NewProvider(), NewTenant(), NewGroup() })
	open := func(w *Workspace, entry string) *Tab {
		t := w.Browse()
		t.Visit(Shared.PortalURL() + "/workspaces/" + w.Path.String() + "#/marketplace/" + entry)
		return t
	}
	const granted, asked = `[aria-label^="This workspace lets"]`, `[aria-label^="The provider asks to"]`

	It("binds by path, and shows a wider request apart from the grant", func() {
		before, after := Widening()
		entry := provider.PublishClaiming(group, before)
		t := open(tenant, entry)
		t.Press("Install")
		t.Confirm("Install")
		t.Shows(granted, "ConfigMaps")
		Expect(kcpapi.BindingFor(Must(provider.Export(Ctx, group)), Must(tenant.Version.ListBindings(Ctx, tenant)))).To(HaveField("ExportPath", provider.Path.String()))

		provider.Claim(group, after)
		t.Press("Review the access")
		Eventually(t.Text("dialog " + asked)).Should(MatchRegexp(`^[^\n]*delete all Secrets[^\n]*$`))
		Expect(t.Text("dialog " + granted)()).NotTo(ContainSubstring("delete all Secrets"))
		t.IsAccessible()
		t.Confirm("Grant the access")
		t.Shows(granted, "delete all Secrets")
		tenant.Sees(entry, AskingFor())
	})

	It("takes no double tap for consent", func() {
		t := open(tenant, provider.Publish(group))
		t.Focus("Install")
		// A timer never fires early, so a slow machine cannot fail this.
		Expect(t.Script(`() => new Promise(done => {
			const tapped = performance.now();
			new MutationObserver(() => document.querySelector("dialog .primary:enabled") && done(performance.now() - tapped))
				.observe(document.body, {subtree: true, childList: true, attributes: true});
			document.activeElement.click();
		})`)()).To(BeNumerically(">=", 490))
	})

	It("saves objects first, asks again if there are more, and offers no Cancel once it deletes", func() {
		entry, downloads := provider.Publish(group), GinkgoT().TempDir()
		tenant.Install(group)
		tenant.CreateWidgets(group, "one")
		t := open(tenant, entry)
		Expect(proto.BrowserSetDownloadBehavior{Behavior: proto.BrowserSetDownloadBehaviorBehaviorAllow, BrowserContextID: t.Browser().BrowserContextID, DownloadPath: downloads}.Call(Browser)).To(Succeed())
		t.Press("Uninstall")
		t.Press("Save them first")
		Eventually(os.ReadFile).WithArguments(filepath.Join(downloads, group+".yaml")).Should(ContainSubstring("name: one"))
		t.IsAccessible()

		tenant.CreateWidgets(group, "two")
		t.Press("Uninstall")
		t.Shows("dialog", "has changed since you saved them", "2 objects")
		Expect(tenant.Widgets(group)()).To(HaveLen(2))

		Must(t.Script(`() => {
			const send = fetch;
			window.fetch = (url, options) => options?.method === "DELETE" ? new Promise(go => { window.go = go }).then(() => send(url, options)) : send(url, options);
		}`)())
		t.Press("Uninstall")
		Eventually(t.Script(`() => "go" in window`)).Should(BeTrue())
		Expect(t.Keyboard.Type(input.Escape, input.Escape, input.Escape)).To(Succeed())
		Eventually(t.Text("dialog[open] footer button:disabled")).Should(Equal("Cancel"))
		Must(t.Script(`() => go()`)())
		Eventually(t.Text("dialog")).Should(BeEmpty())
		tenant.Sees(entry, InPhase(marketplace.PhaseAvailable))
	})

	It("keeps an API under Installed when its Offering goes", func() {
		entry := provider.Publish(group, "{resource: secrets, all: true}")
		tenant.Install(group)
		t := tenant.Browse()
		t.Shows(".card", "Team")
		provider.Remove(&marketplace.Offering{}, group)
		tenant.Loses(entry)
		t.Press(group)
		t.Shows("main", "no longer offered", "Installed")
		t.Shows(granted, "all Secrets")
		t.IsAccessible()
		t.Press("Uninstall")
		t.Confirm("Uninstall")
		Eventually(func() error { return tenant.Get(Ctx, client.ObjectKey{Name: group}, tenant.Version.NewBinding()) }).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})

	It("refuses to uninstall what a module needs, which comes back if kubectl deletes it", func() {
		home := Operator()
		Eventually(func() Result { return home.Marketplace("uninstall", ui.ExportName, "--yes") }).Should(FailWith("needed by the enabled module portal", "souk modules disable portal"))
		t := open(home, Must(Shared.Enter(localstack.Platform.Join(localstack.UIWorkspace), localstack.Admin).OfferingNamed(ui.ExportName)()).Status.EntryName)
		t.Press("Uninstall")
		t.Shows("dialog", "The enabled module portal needs this")
		Expect(t.Text("dialog footer button")()).To(Equal("Close"))

		before := Must(home.Cc("portal-main")())
		// The sample is the operator's own, and goes with the binding.
		DeferCleanup(home.ApplyYAML, ReadFile(Repository+"/config/samples/content/platform.yaml"))
		Expect(home.Kubectl("", "delete", "apibinding", home.BindingTo(ui.ExportName))).To(Printing("deleted"))
		Eventually(func() ([]*kcpapi.Binding, error) { return home.Version.ListBindings(Ctx, home) }).
			Should(ContainElement(SatisfyAll(HaveField("ExportName", ui.ExportName), HaveField("Bound", true), HaveField("NeededBy", ConsistOf("portal", "ui")))))
		Eventually(home.Cc("portal-main")).Should(SatisfyAll(HaveField("ObjectMeta.UID", Not(Equal(before.GetUID()))), HaveResult(Not(BeEmpty()))))
		tenant.Browse().Shows("nav", "Marketplace", "Members")
	})
})
