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
)

var _ = Describe("The portal, where access is granted and objects are deleted,", Label("portal"), Ordered, ContinueOnFailure, func() {
	var (
		provider, tenant *workspace
		group            string
	)
	BeforeAll(needBrowser)
	BeforeEach(func() { provider, tenant, group = newProvider(), newTenant(), newGroup() })
	open := func(w *workspace, entry string) *tab {
		t := w.browse()
		t.visit(stack.PortalURL() + "/workspaces/" + w.Path.String() + "#/marketplace/" + entry)
		return t
	}
	const granted, asked = `[aria-label^="This workspace lets"]`, `[aria-label^="The provider asks to"]`

	It("binds by path, and shows a wider request apart from the grant", func() {
		before, after := widening()
		entry := provider.publishClaiming(group, before)
		t := open(tenant, entry)
		t.press("Install")
		t.confirm("Install")
		t.shows(granted, "ConfigMaps")
		Expect(kcpapi.BindingFor(must(provider.Export(ctx, group)), must(tenant.Version.ListBindings(ctx, tenant)))).To(HaveField("ExportPath", provider.Path.String()))

		provider.claim(group, after)
		t.press("Review the access")
		Eventually(t.text("dialog " + asked)).Should(MatchRegexp(`^[^\n]*delete all Secrets[^\n]*$`))
		Expect(t.text("dialog " + granted)()).NotTo(ContainSubstring("delete all Secrets"))
		t.isAccessible()
		t.confirm("Grant the access")
		t.shows(granted, "delete all Secrets")
		tenant.sees(entry, askingFor())
	})

	It("takes no double tap for consent", func() {
		t := open(tenant, provider.publish(group))
		t.focus("Install")
		// A timer never fires early, so a slow machine cannot fail this.
		Expect(t.eval(`() => new Promise(done => {
			const tapped = performance.now();
			new MutationObserver(() => document.querySelector("dialog .primary:enabled") && done(performance.now() - tapped))
				.observe(document.body, {subtree: true, childList: true, attributes: true});
			document.activeElement.click();
		})`)()).To(BeNumerically(">=", 490))
	})

	It("saves objects first, asks again if there are more, and offers no Cancel once it deletes", func() {
		entry, downloads := provider.publish(group), GinkgoT().TempDir()
		tenant.install(group)
		tenant.createWidgets(group, "one")
		t := open(tenant, entry)
		Expect(proto.BrowserSetDownloadBehavior{Behavior: proto.BrowserSetDownloadBehaviorBehaviorAllow, BrowserContextID: t.Browser().BrowserContextID, DownloadPath: downloads}.Call(browser)).To(Succeed())
		t.press("Uninstall")
		t.press("Save them first")
		Eventually(os.ReadFile).WithArguments(filepath.Join(downloads, group+".yaml")).Should(ContainSubstring("name: one"))
		t.isAccessible()

		tenant.createWidgets(group, "two")
		t.press("Uninstall")
		t.shows("dialog", "has changed since you saved them", "2 objects")
		Expect(tenant.widgets(group)()).To(HaveLen(2))

		must(t.eval(`() => {
			const send = fetch;
			window.fetch = (url, options) => options?.method === "DELETE" ? new Promise(go => { window.go = go }).then(() => send(url, options)) : send(url, options);
		}`)())
		t.press("Uninstall")
		Eventually(t.eval(`() => "go" in window`)).Should(BeTrue())
		Expect(t.Keyboard.Type(input.Escape, input.Escape, input.Escape)).To(Succeed())
		Eventually(t.text("dialog[open] footer button:disabled")).Should(Equal("Cancel"))
		must(t.eval(`() => go()`)())
		Eventually(t.text("dialog")).Should(BeEmpty())
		tenant.sees(entry, inPhase(marketplace.PhaseAvailable))
	})

	It("keeps an API under Installed when its Offering goes", func() {
		entry := provider.publish(group, "{resource: secrets, all: true}")
		tenant.install(group)
		t := tenant.browse()
		t.shows(".card", "Team")
		provider.remove(&marketplace.Offering{}, group)
		tenant.loses(entry)
		t.press(group)
		t.shows("main", "no longer offered", "Installed")
		t.shows(granted, "all Secrets")
		t.isAccessible()
		t.press("Uninstall")
		t.confirm("Uninstall")
		Eventually(func() error { return tenant.Get(ctx, client.ObjectKey{Name: group}, tenant.Version.NewBinding()) }).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})

	It("refuses to uninstall what a module needs, which comes back if kubectl deletes it", func() {
		home := operator()
		Eventually(func() result { return home.marketplace("uninstall", ui.ExportName, "--yes") }).Should(failWith("needed by the enabled module portal", "souk modules disable portal"))
		t := open(home, must(stack.enter(localstack.Platform.Join(localstack.UIWorkspace), localstack.Admin).offeringNamed(ui.ExportName)()).Status.EntryName)
		t.press("Uninstall")
		t.shows("dialog", "The enabled module portal needs this")
		Expect(t.text("dialog footer button")()).To(Equal("Close"))

		before := must(home.cc("portal-main")())
		// The sample is the operator's own, and goes with the binding.
		DeferCleanup(home.apply, readFile(repository+"/config/samples/content/platform.yaml"))
		Expect(home.kubectl("", "delete", "apibinding", home.bindingTo(ui.ExportName))).To(printing("deleted"))
		Eventually(func() ([]*kcpapi.Binding, error) { return home.Version.ListBindings(ctx, home) }).
			Should(ContainElement(SatisfyAll(HaveField("ExportName", ui.ExportName), HaveField("Bound", true), HaveField("NeededBy", ConsistOf("portal", "ui")))))
		Eventually(home.cc("portal-main")).Should(SatisfyAll(HaveField("ObjectMeta.UID", Not(Equal(before.GetUID()))), haveResult(Not(BeEmpty()))))
		tenant.browse().shows("nav", "Marketplace", "Members")
	})
})
