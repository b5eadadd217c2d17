package e2e_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/localstack"
)

var _ = Describe("souk migrate --live, from an unsplit platform with the corpus", Label("platformmesh"), Ordered, func() {
	var (
		p                  *unsplitPlatform
		org, account, shop *workspace
		everywhere         []*workspace
		inPlace            *gexec.Session
		services           string
		// stored is what users have written, and seen what a portal shows, before the migration.
		stored, seen map[string]any
		group        = newGroup()
	)
	migrate := func(args ...string) result {
		return run(p.home.command("souk", append([]string{"migrate", "--live"}, args...)...))
	}
	// written has each object under one key, whichever group and export it is in.
	written := func() map[string]any {
		all := map[string]any{}
		for _, w := range everywhere {
			for _, kind := range [][2]string{
				{"ui.platform-mesh.io/v1alpha1", "ContentConfiguration"}, {"ui.platform-mesh.io/v1alpha1", "ProviderMetadata"}, {marketplace.GroupVersion.String(), "ProviderMetadata"},
			} {
				for name, obj := range w.all(kind[0], kind[1]) {
					result, _, _ := unstructured.NestedString(obj.Object, "status", "configurationResult")
					all[fmt.Sprint(w.Path, "/", kind[1], "/", name)] = []any{obj.GetLabels(), obj.Object["spec"], result}
				}
			}
		}
		for _, w := range []*workspace{org, account} {
			all[w.Path.String()] = w.all("core.platform-mesh.io/v1alpha1", "AccountInfo")["account"].Object["metadata"]
		}
		return all
	}
	shown := func(marketplaceURL, contentURL string) func() (map[string]any, error) {
		return func() (map[string]any, error) {
			all := map[string]any{}
			for _, w := range []*workspace{org, account} {
				var entries marketplace.MarketplaceEntryList
				if err := must(kcpclient.New(w.servedBy(marketplaceURL))).List(ctx, &entries); err != nil {
					return nil, err
				}
				for _, e := range entries.Items {
					// The modules' own offerings come with their installation.
					if e.Spec.ProviderMetadata.Name != "souk" {
						all[w.Path.Join(e.Name).String()] = []any{e.Spec.DisplayName, e.Spec.APIBindingName, e.Spec.ProviderMetadata.Spec, e.Spec.APIExport.Annotations["kcp.io/path"]}
					}
				}
				var err error
				if all[w.Path.String()], err = w.navigationAt(contentURL)(); err != nil {
					return nil, err
				}
			}
			return all, nil
		}
	}
	// interrupted runs it again and again, in a new folder each time, and kills each run just after a few of its writes.
	interrupted := func(args ...string) (last *gexec.Session, kills int) {
		var (
			random  = rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
			budget  atomic.Int64
			session atomic.Pointer[gexec.Session]
			front   = p.newBalancer(p.KCPURL())
		)
		front.observe.Store(new(func(method string, code int) {
			if method != http.MethodGet && code < http.StatusMultipleChoices && budget.Add(-1) == 0 {
				session.Load().Kill()
			}
		}))
		for ; ; kills++ {
			budget.Store(1 + random.Int64N(int64(4+kills)))
			cmd := p.home.command("souk", append([]string{"migrate", "--live", "--apply"}, args...)...)
			cmd.Args = append(cmd.Args, "--server="+front.URL)
			session.Store(start(cmd))
			if code := session.Load().Wait("5m").ExitCode(); code < 128 {
				return session.Load(), kills
			}
		}
	}
	boundTo := func(w *workspace) (exports []string) {
		for _, b := range must(w.Version.ListBindings(ctx, w)) {
			if b.Bound && strings.HasPrefix(b.ExportPath, install.DefaultPlatform) {
				exports = append(exports, strings.TrimPrefix(b.ExportPath+":"+b.ExportName, install.DefaultPlatform+":"))
			}
		}
		return exports
	}

	BeforeAll(func() {
		needCorpus()
		p = startUnsplit()
		org, shop = p.add(localstack.Acme, "org"), p.add(paths.ProvidersRoot.Join("shop"), "provider")
		account = p.add(localstack.AcmeWeb, "account")
		everywhere = append(p.fillWithCorpus(newOrigin(sending(page("Remote"))).URL), p.home, org, account, shop)
		shop.publishUnsplit(group, "Shop")
		Expect(shop.Create(ctx, objects(readFile(filepath.Join(corpus, "providermetadata", "bad-empty-spec.yaml")))[0])).To(Succeed())
		account.apply("apiVersion: terminal.platform-mesh.io/v1alpha1\nkind: Terminal\nmetadata: {name: open, finalizers: [terminal.platform-mesh.io/pod-finalizer]}")

		_, proxyCA := certifiedFor(p.platform)
		inPlace = startOperator(contentController, p.scoped, "--kcp-api-export-endpoint-slice-name="+unsplitExport)
		_, services = p.startVirtualWorkspaces(contentWorkspace, proxyCA)
		org.content("own", nil, page("Own"))
		// Only its status has what tenants are shown.
		shop.content("broken", forExport(group, ui.EntityAccount), page("Last good"))
		shop.put("broken", forExport(group, ui.EntityAccount), inline(ui.ContentTypeJSON, "{"))
		account.bind("mine", &marketplace.MarketplaceEntry{Spec: marketplace.MarketplaceEntrySpec{APIExport: *must(shop.Export(ctx, group))}})
		Eventually(account.navigationAt(services + "/contentconfigurations")).Should(HaveKeyWithValue("broken", page("Last good")))
		for _, w := range everywhere {
			for name := range w.all(ui.GroupVersion.String(), "ContentConfiguration") {
				Eventually(w.cc(name)).Should(Satisfy(func(cc *ui.ContentConfiguration) bool { return cc.Status.ObservedGeneration == cc.Generation }))
			}
		}
		stored, seen = written(), must(shown(services+"/marketplace", services+"/contentconfigurations")())
		Expect([]int{len(stored), len(seen)}).To(HaveEach(BeNumerically(">", 14)))
	})

	It("needs the core, which installs beside the old exports", func() {
		Expect(migrate()).To(failWith("run `souk install` first"))
		Expect(run(p.home.command("souk", "install", "--kubeconfig-dir="+p.KubeconfigDir()))).To(printing("The core is installed"))
		Expect(migrate("--from-export=nothing")).To(failWith("--from-export", "no APIExport nothing"))
		Expect(migrate("--skip=offerings")).To(failWith("--skip", "contentconfigurations"))
		Expect(migrate()).To(printing("the module ui is not installed; run `souk install ui`"))
		for _, module := range []string{"ui", "terminal"} {
			args := []string{"install", module, "--kubeconfig-dir=" + p.KubeconfigDir()}
			if module == "terminal" {
				args = append(args, "--webhook-url=https://127.0.0.1:"+freePort())
			}
			Expect(run(p.home.command("souk", args...))).To(printing("is installed"))
		}
	})

	It("shows its plan, and writes nothing without --apply or without a backup", func() {
		front, writes := p.newBalancer(p.KCPURL()), atomic.Int64{}
		front.observe.Store(new(func(method string, _ int) {
			if method != http.MethodGet {
				writes.Add(1)
			}
		}))
		through := func(args ...string) result {
			cmd := p.home.command("souk", append([]string{"migrate", "--live"}, args...)...)
			cmd.Args = append(cmd.Args, "--server="+front.URL)
			return run(cmd)
		}
		Expect(through()).To(printing(
			"+ root:orgs:acme:web: bind marketplace.platform-mesh.io",
			"+ root:providers:shop: bind providers.marketplace.platform-mesh.io; move ProviderMetadata team; offer APIExport "+group,
			"! root:providers:shop: ProviderMetadata providermetadata-sample does not fit the new schema",
			"! root:orgs:acme: its binding to core.platform-mesh.io also holds accountinfos.core.platform-mesh.io",
			"! root:orgs:acme:web: Terminal open would end", "--unbind-unused", "APIExport s3.example.com is not listed", "Nothing was changed",
		))
		Expect(through("--apply", "--backup-dir="+writeTemp(nil))).To(failWith("--backup-dir", "nothing was changed"))
		Expect([]int64{front.codes[http.StatusOK].Load(), writes.Load()}).To(HaveExactElements(BeNumerically(">", 100), BeZero()))
	})

	It("moves the marketplace however often it is killed, and stops at what kcp cannot move", func() {
		last, kills := interrupted()
		Expect(kills).To(BeNumerically(">", 3))
		Expect(last).To(gexec.Exit(1))
		Expect(string(last.Out.Contents()) + string(last.Err.Contents())).To(SatisfyAll(ContainSubstring("stopped at"), ContainSubstring("--skip=contentconfigurations")))

		Expect(written()).To(Equal(stored))
		Eventually(shown(services+"/marketplace", services+"/contentconfigurations")).Should(Equal(seen))
		Eventually(func() map[string]unstructured.Unstructured {
			return shop.all("ui.platform-mesh.io/v1alpha1", "ProviderMetadata")
		}).Should(SatisfyAll(HaveLen(1), HaveKey("providermetadata-sample")))
		Expect(shop.offeringNamed(group)()).To(HaveField("Spec.ProviderMetadataName", "team"))
		Expect(boundTo(org)).To(ConsistOf(unsplitExport, "core:"+marketplace.TenantExportName, "ui:"+terminal.ExportName))
		Expect(boundTo(account)).To(ConsistOf(unsplitExport, "core:"+marketplace.TenantExportName, terminal.ExportName))
	})

	It("finishes once the obstacles are gone or skipped, and then has nothing to do", func() {
		shop.remove(&unstructured.Unstructured{Object: map[string]any{"apiVersion": "ui.platform-mesh.io/v1alpha1", "kind": "ProviderMetadata"}}, "providermetadata-sample")
		delete(stored, "root:providers:shop/ProviderMetadata/providermetadata-sample")
		// Its old finalizer holds it, as no controller runs.
		account.remove(&terminal.Terminal{}, "open")

		backups := GinkgoT().TempDir()
		Expect(migrate("--apply", "--skip=contentconfigurations", "--backup-dir="+backups)).To(SatisfyAll(printing("Done: 1 step"), HaveField("Err", ContainSubstring("[1/1] root:orgs:acme:web"))))
		Expect(boundTo(account)).To(ContainElement("ui:" + terminal.ExportName))
		files := must(filepath.Glob(filepath.Join(backups, "*", account.cluster.String()+".yaml")))
		Expect(must(os.Stat(files[0])).Mode().Perm()).To(BeEquivalentTo(0o600))
		Expect(objects(readFile(files[0]))).To(ConsistOf(HaveField("GetKind()", "APIBinding")))
		Expect(migrate("--apply", "--skip=contentconfigurations")).To(printing("There is nothing to do"))
	})

	It("names what would keep a binding from going or from coming, and leaves that workspace alone", func() {
		held, crowded := p.add(paths.ProvidersRoot.Join("held"), "provider"), p.add(paths.ProvidersRoot.Join("crowded"), "provider")
		for _, w := range []*workspace{held, crowded} {
			w.put("page", nil, inline(ui.ContentTypeJSON, page("Page")))
		}
		held.put("going", nil, inline(ui.ContentTypeJSON, page("Going")))
		held.patch(&ui.ContentConfiguration{}, "going", "metadata: {finalizers: [example.com/mine]}")
		held.remove(&ui.ContentConfiguration{}, "going")
		Expect(crowded.Create(ctx, crowded.Version.BindingTo(ui.ExportName, shop.Path.String(), must(shop.Export(ctx, group))))).To(Succeed())
		Expect(migrate("--unbind-unused")).To(SatisfyAll(printing(
			"! root:providers:held: ContentConfiguration going has the finalizer example.com/mine",
			"! root:providers:crowded: the name of its APIBinding ui.platform-mesh.io is needed",
		), Not(HaveField("Out", MatchRegexp(`\+ root:providers:(held|crowded)`)))))
	})

	It("gives new workspaces Souk's exports", func() {
		Expect(boundTo(p.add(localstack.Globex, "org"))).To(ConsistOf(unsplitExport, "core:"+marketplace.TenantExportName, "ui:"+terminal.ExportName))
		Expect(boundTo(p.add(paths.ProvidersRoot.Join("late"), "provider"))).To(ContainElement("core:" + marketplace.ProviderExportName))
	})

	It("moves content where the old binding may go, however often it is killed, and the split services show the same", func() {
		Eventually(inPlace.Terminate()).Should(gexec.Exit(0))
		backups := GinkgoT().TempDir()
		last, kills := interrupted("--unbind-unused", "--backup-dir="+backups)
		Expect(kills).To(BeNumerically(">", 3))
		Expect(last).To(gexec.Exit(1), "the organization's own content must stay")

		Expect(written()).To(Equal(stored))
		for _, w := range []*workspace{shop, p.home} {
			Expect(boundTo(w)).To(SatisfyAll(ContainElement("ui:"+ui.ExportName), Not(ContainElement(unsplitExport))))
		}
		var saved []*unstructured.Unstructured
		for _, file := range must(filepath.Glob(filepath.Join(backups, "*", p.home.cluster.String()+".yaml"))) {
			saved = append(saved, objects(readFile(file))...)
		}
		for name, moved := range p.home.all(ui.GroupVersion.String(), "ContentConfiguration") {
			Expect(saved).To(ContainElement(SatisfyAll(HaveField("GetName()", name), HaveField("Object", HaveKeyWithValue("spec", moved.Object["spec"])))))
		}
		var secrets corev1.SecretList
		Expect(p.enter(localstack.Platform.Join(paths.CoreWorkspace), localstack.Admin).List(ctx, &secrets, client.HasLabels{"marketplace.platform-mesh.io/migrating"})).To(Succeed())
		Expect(secrets.Items).To(BeEmpty())
		Eventually(shown(services+"/marketplace", services+"/contentconfigurations")).Should(Equal(seen))

		split := func(binary string, args ...string) (url string) {
			health, port := "127.0.0.1:"+freePort(), freePort()
			if servicePaths[binary] != "" {
				args = append(args, "--bind-address=127.0.0.1", "--secure-port="+port, "--tls-cert-file="+p.Path(localstack.CertFile), "--tls-private-key-file="+p.Path(localstack.KeyFile))
			}
			start(command(binary, slices.Concat(args, []string{
				"--kubeconfig=" + install.KubeconfigPath(p.KubeconfigDir(), binary), "--unsplit-kubeconfig=" + p.admin, "--health-probe-bind-address=" + health, "--metrics-bind-address=0",
			})...))
			Eventually(get(http.DefaultClient, "http://"+health+"/readyz")).Should(haveCode(http.StatusOK))
			return "https://127.0.0.1:" + port + servicePaths[binary]
		}
		split(controller)
		split(contentController, "--allow-networks=127.0.0.1")
		contentURL := split(contentWorkspace, "--core-kubeconfig="+install.KubeconfigPath(p.KubeconfigDir(), contentWorkspace+"-core"))
		Eventually(shown(split(virtualWorkspace), contentURL)).Should(Equal(seen))
		Eventually(shop.offeringNamed(group)).Should(beReady(marketplace.ReasonListed))
		Eventually(shop.cc("broken")).Should(SatisfyAll(beInvalid(""), haveResult(page("Last good"))))
		org.content("own", nil, page("Still in the old export"))
		Eventually(org.navigationAt(contentURL)).Should(HaveKeyWithValue("own", page("Still in the old export")))
	})

	It("keeps what is written just before a swap, and lets kcp delete no dependent object", func() {
		old := must(p.home.Export(ctx, unsplitExport))
		withPage := func(name string) (*workspace, string) {
			w := p.enter(must(p.root.Ensure(ctx, paths.ProvidersRoot.Join(name), install.Universal)).Path, localstack.Admin)
			Expect(w.Bind(ctx, p.home.Path, old)).To(Succeed())
			Eventually(func() error { return w.List(ctx, &ui.ContentConfigurationList{}) }).Should(Succeed())
			w.put("page", nil, inline(ui.ContentTypeJSON, page("Early")))
			return w, fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: ContentConfiguration, name: page, uid: %s}]", ui.GroupVersion, must(w.cc("page")()).UID)
		}
		busy, ownedByPage := withPage("busy")
		for _, name := range []string{"child", "doomed"} {
			busy.put(name, nil, inline(ui.ContentTypeJSON, page(name)))
		}
		busy.patch(&ui.ContentConfiguration{}, "child", "metadata: {"+ownedByPage+"}")
		owner, ownedByPage := withPage("owner")
		owner.apply("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: dependent, " + ownedByPage + "}}")

		front := p.newBalancer(p.KCPURL())
		front.precede.Store(new(func(r *http.Request) {
			defer GinkgoRecover()
			if r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "/apibindings/"+unsplitExport) {
				busy.patch(&ui.ContentConfiguration{}, "page", fmt.Sprintf("spec: {inlineConfiguration: {content: %q}}", page("Late")))
				busy.put("new", nil, inline(ui.ContentTypeJSON, page("New")))
				busy.remove(&ui.ContentConfiguration{}, "doomed")
			}
		}))
		cmd := p.home.command("souk", "migrate", "--live", "--apply", "--unbind-unused")
		cmd.Args = append(cmd.Args, "--server="+front.URL)
		Expect(run(cmd)).To(diagnose("! root:providers:owner: kcp would delete ConfigMap default/dependent"))

		Expect(boundTo(busy)).To(SatisfyAll(ContainElement("ui:"+ui.ExportName), Not(ContainElement(unsplitExport))))
		Expect(slices.Collect(maps.Keys(busy.all(ui.GroupVersion.String(), "ContentConfiguration")))).To(ConsistOf("page", "child", "new"))
		moved := must(busy.cc("page")())
		Expect(moved.Spec.InlineConfiguration.Content).To(Equal(page("Late")))
		Expect(must(busy.cc("child")()).OwnerReferences).To(ConsistOf(HaveField("UID", moved.UID)))
		Expect(boundTo(owner)).To(ContainElement(unsplitExport))
		Expect(owner.kubectl("", "get", "configmap", "dependent")).To(printing("dependent"))
	})
})

var _ = Describe("souk migrate, with files", Label("platformmesh"), func() {
	It("makes of the corpus what a split platform takes, and changes nothing the second time", func() {
		needCorpus()
		dir, provider := GinkgoT().TempDir(), newProvider()
		var files []string
		for _, kind := range []string{"apiexports", "providermetadata", "contentconfigurations"} {
			files = append(files, filepath.Join(dir, kind+".yaml"))
			Expect(os.WriteFile(files[len(files)-1], []byte(readFile(filepath.Join(corpus, kind, "httpbin.yaml"))), 0o600)).To(Succeed())
		}
		Expect(run(command("souk", append([]string{"migrate", "--write"}, files...)...))).To(printing("Wrote "+files[0], "Wrote "+files[1]))
		Expect(readFile(files[0])).To(HavePrefix(readFile(filepath.Join(corpus, "apiexports", "httpbin.yaml"))))
		Expect(readFile(files[1])).To(Equal(inCoreGroup(filepath.Join(corpus, "providermetadata", "httpbin.yaml"))))
		Expect(run(command("souk", append([]string{"migrate", "--write"}, files...)...))).To(SatisfyAll(HaveField("Out", ""), HaveField("Err", ContainSubstring("nothing to change"))))

		provider.apply("%s", readFile(files[1])+"\n---\n"+readFile(files[0]))
		Eventually(provider.offeringNamed(objects(readFile(files[0]))[0].GetName())).Should(HaveField("Status.EntryName", Not(BeEmpty())))
	})

	It("refuses a mix of its two jobs", func() {
		Expect(run(command("souk", "migrate"))).To(failWith("give a FILE"))
		Expect(run(command("souk", "migrate", "--apply", "a.yaml"))).To(failWith("--apply", "--write"))
		Expect(run(command("souk", "migrate", "--live", "a.yaml"))).To(failWith("--live"))
	})
})
