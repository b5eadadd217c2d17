package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("The portal's workspaces", Label("portal"), Ordered, ContinueOnFailure, func() {
	var (
		tenant       *Workspace
		organization string
	)
	BeforeAll(NeedBrowser)
	BeforeEach(func() {
		tenant = NewTenant()
		_, organization = tenant.Path.Split()
	})

	It("are made, found by a part of their path, and deleted", func() {
		t, child := tenant.Browse(), tenant.Path.Join("web").String()
		t.Press("Home")
		t.Press("New workspace")
		t.Fill("Name", "My Web")
		t.Press("Create")
		t.Shows("dialog", "only lower-case letters")
		t.Fill("Name", "web")
		t.Confirm("Create")
		t.Focus("web")

		t.Press("Switch workspace: " + organization)
		for _, text := range []string{"Web", organization + ":web"} {
			t.Fill("Workspace", "none")
			t.Shows("dialog", "No workspace was found")
			t.Fill("Workspace", text)
			Eventually(t.Text("dialog li .muted")).Should(Equal(child))
		}
		t.Escape()

		t.Visit(Shared.PortalURL() + "/workspaces/" + child + "/")
		t.Shows("h1", "web")
		t.Visit(Shared.PortalURL() + "/workspaces/root:orgs:Acme")
		t.Shows("main", "root:orgs:Acme")
		Expect(t.Text(".switcher")()).To(BeEmpty())

		t.Visit(Shared.PortalURL() + "/workspaces/" + tenant.Path.String())
		t.Press("Delete the workspace web")
		t.Fill("Type its name to confirm", "web")
		t.Confirm("Delete")
		t.Shows("main", "There is no workspace below this one.")
	})

	It("each have a kubeconfig, which holds no token", func() {
		t := tenant.Browse()
		file := filepath.Join(t.Downloads(), organization+".kubeconfig")
		t.Press("Home")
		t.Press("Download kubeconfig")
		Eventually(os.ReadFile).WithArguments(file).Should(ContainSubstring(tenant.Path.String()))
		Expect(clientcmd.BuildConfigFromFlags("", file)).To(HaveField("BearerToken", ""))
		Expect(Run(Command("kubectl", "--kubeconfig", file, "--token", tenant.Config.BearerToken, "get", "namespaces"))).To(Printing("default"))
	})

	It("offer no action before kcp has said that the user may take it", func() {
		t := tenant.Browse()
		Expect(t.SetBlockedURLs([]string{"*/rights"})).To(Succeed())
		Expect(t.Reload()).To(Succeed())
		t.Shows(".outage", "what you see may be old")
		t.Shows(".card", "PostgreSQL databases")
		Expect(t.Text(".card button")()).To(BeEmpty())
		Expect(t.Text("nav a")()).To(Equal("Home\nMarketplace"))

		Expect(t.SetBlockedURLs([]string{"*/nothing"})).To(Succeed())
		t.Focus("Install PostgreSQL databases")
		t.Shows("nav", "Members")
		Eventually(t.Text(".outage")).Should(BeEmpty())
	})

	It("are offered in the switcher only once kcp has let the user in", func() {
		t := tenant.Browse()
		Expect(t.SetBlockedURLs([]string{"*nowhere/apis"})).To(Succeed())
		t.Press("Switch workspace: " + organization)
		t.Fill("Workspace", "nowhere")
		t.Shows("dialog", "Some workspaces may be missing")
		Expect(t.Text("dialog li")()).To(BeEmpty())
		Expect(t.Text("dialog")()).NotTo(ContainSubstring("No workspace was found"))

		Expect(t.SetBlockedURLs([]string{"*/nothing"})).To(Succeed())
		t.Press("Try again")
		t.Shows("dialog", "No workspace was found")
	})

	It("say when the marketplace hangs, and on a phone when the server is gone", func() {
		portal := StartReplica(localstack.Portal, "--marketplace-url="+NewOrigin(http.HandlerFunc(Hanging)).URL)
		t := tenant.SignIn(portal.URL)
		t.Resize(320, 700)
		t.Shows("main", "Could not load the marketplace", "takes too long")
		Eventually(portal.Kill()).Should(gexec.Exit())
		t.Shows(".outage", "what you see may be old")
		t.Photograph("outage")
	})
})
