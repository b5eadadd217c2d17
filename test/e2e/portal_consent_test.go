package e2e_test

import (
	"os"
	"path/filepath"

	"github.com/go-rod/rod/lib/input"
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

	It("drops the question when the offering is withdrawn or installed meanwhile, and on Back", func() {
		entry := provider.Publish(group)
		t := tenant.Browse()
		t.Go("/marketplace/" + entry)
		t.Press("Install")
		t.Shows("dialog", "It adds the kind Widget")
		Expect(t.NavigateBack()).To(Succeed())
		Eventually(t.Text("dialog")).Should(BeEmpty())

		t.Go("/marketplace/" + entry)
		t.Press("Install")
		t.Focus("Install")
		provider.PatchYAML(&marketplace.Offering{}, group, "spec: {lifecycle: Withdrawn}")
		t.Shows("dialog", "no longer on offer")
		Expect(t.Text("dialog footer button")()).To(Equal("Close"))
		t.Escape()

		provider.PatchYAML(&marketplace.Offering{}, group, "spec: {lifecycle: Available}")
		t.Press("Install")
		t.Focus("Install")
		tenant.Install(group)
		t.Shows("dialog", "Someone has installed this in the meantime")
		t.Escape()

		provider.PatchYAML(&marketplace.Offering{}, group, "spec: {lifecycle: Withdrawn}")
		t.Shows(".page-head", "Withdrawn")
		t.Press("Uninstall")
		t.Shows("dialog", "you cannot install it again")
	})

	It("grants no claim that has come since the question", func() {
		entry := provider.Publish(group, "{resource: configmaps, all: true}")
		t := open(tenant, entry)
		t.Press("Install")
		t.Focus("Install")
		provider.MakeExport(group, group, "{resource: configmaps, all: true}", "{resource: secrets, all: true}")
		tenant.Sees(entry, HaveField("Status.Claims", HaveLen(2)))
		t.Press("Install")
		t.Shows("dialog", "has changed since it was shown", "all Secrets")
		tenant.Sees(entry, InPhase(marketplace.PhaseAvailable))
	})

	It("lets an optional claim be declined, and any be taken back and granted again", func() {
		entry := provider.Publish(group, "{resource: configmaps, all: true}", "{resource: secrets, all: true}")
		provider.PatchYAML(&marketplace.Offering{}, group, "spec: {claims: [{resource: configmaps, optional: true, reason: For settings.}]}")
		tenant.Sees(entry, HaveField("Status.Claims", ContainElement(HaveField("Optional", true))))
		t := open(tenant, entry)
		t.Press("Install")
		t.Shows("dialog", "For settings.")
		t.Tick("Grant the optional access to configmaps")
		secrets := "all Secrets"
		if tenant.Version != kcpapi.V1alpha1 {
			t.Press("Limit this by labels")
			t.Fill("Labels for secrets", "team=web")
			secrets = "the Secrets that have the label team=web"
		}
		t.Photograph("claims")
		t.Confirm("Install")
		t.Shows(granted, secrets)
		Expect(t.Text(granted)()).NotTo(ContainSubstring("ConfigMaps"))

		t.Press("Grant the access to configmaps")
		t.Confirm("Grant the access")
		t.Shows(granted, "all ConfigMaps", secrets)
		t.Press("Take back the access to secrets")
		t.Shows("dialog", "may stop working")
		t.Confirm("Take it back")
		t.Lacks(granted, "Secrets")
		t.Press("Review the access")
		t.Confirm("Grant the access")
		t.Shows(granted, "all Secrets")
	})

	It("installs what an offering needs first, each with its own consent, and warns before that goes", func() {
		base := NewGroup()
		needed, entry := provider.Publish(base), provider.Publish(group)
		provider.PatchYAML(&marketplace.Offering{}, base, "spec: {displayName: Disks}")
		provider.PatchYAML(&marketplace.Offering{}, group, "spec: {displayName: Store, dependencies: [{name: "+base+"}]}")
		tenant.Sees(entry, HaveField("Status.Dependencies", HaveLen(1)))
		t := open(tenant, entry)
		t.Press("Install")
		t.Focus("Install anyway")
		t.Press("Install Disks first")
		t.Shows("dialog h2", "Install Disks?")
		t.Press("Install")
		t.Shows("dialog h2", "Install Store?")
		t.Confirm("Install")
		tenant.Sees(needed, InPhase(marketplace.PhaseInstalled))
		tenant.Sees(entry, InPhase(marketplace.PhaseInstalled))
		t.Go("/marketplace/" + needed)
		t.Shows("h1", "Disks")
		t.Press("Uninstall")
		t.Shows("dialog", "Store needs this API")
	})

	It("takes a request from the tenant to the provider's page, and the answer back", func() {
		provider.EmptyExport(group)
		provider.Metadata("team", "Team")
		t, theirs := open(tenant, provider.Offer(group, "team")), provider.Browse()
		provider.Offering("broken", "absent", "team")
		t.Press("Install")
		t.Fill("Reason", "For the <b>shop</b>")
		t.Photograph("request")
		t.Confirm("Ask the provider")
		t.Shows("main", "Pending")

		theirs.Press("Your offerings")
		theirs.Shows("main", tenant.Path.String(), "For the <b>shop</b>", "Not listed", "absent")
		theirs.Press("Approve acme-admin")
		theirs.Fill("Message", "Welcome.")
		theirs.Confirm("Approve")
		t.Shows("main", "Approved", "Welcome.")
		Eventually(func() Result { return tenant.Marketplace("install", group, "--dry-run") }).Should(Printing("dry run"))
		t.Press("Install")
		t.Confirm("Install")
		theirs.Press("1 consumer")
		theirs.Shows("tbody", tenant.Path.String(), "Installed")
		theirs.Photograph("offerings")
		theirs.Press("Revoke acme-admin")
		theirs.Confirm("Revoke")
		t.Shows("main", "Revoked")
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
		entry := provider.Publish(group)
		tenant.Install(group)
		tenant.CreateWidgets(group, "one")
		t := open(tenant, entry)
		downloads := t.Downloads()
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
		t.Fill("Search", group)
		t.Shows("main", "1 of")
		t.Shows(".card", "no longer offered")
		Must(t.Script(`() => document.querySelector(".card a").click()`)())
		t.Shows("main", "no longer offered", "Installed")
		t.Shows(granted, "all Secrets")
		t.IsAccessible()
		t.Press("Uninstall")
		t.Shows("dialog", "you cannot install it again")
		t.Confirm("Uninstall")
		Eventually(func() error { return tenant.Get(Ctx, client.ObjectKey{Name: group}, tenant.Version.NewBinding()) }).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})

	It("refuses to uninstall what a module needs, which comes back if kubectl deletes it", func() {
		home := Operator()
		Eventually(func() Result { return home.Marketplace("uninstall", ui.ExportName, "--yes") }).Should(FailWith("needed by the enabled module portal", "souk modules disable portal"))
		t := open(home, Must(Shared.Enter(localstack.Platform.Join(localstack.UIWorkspace), localstack.Admin).OfferingNamed(ui.ExportName)()).Status.EntryName)
		t.Press("Uninstall")
		t.Shows("dialog", "needed by the enabled module portal")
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
