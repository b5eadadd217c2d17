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
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("souk migrate --live, from an unsplit platform with the corpus", Label("platformmesh"), OwnPlatform, Ordered, Long, func() {
	var (
		p                  *UnsplitPlatform
		org, account, shop *Workspace
		everywhere         []*Workspace
		inPlace            *gexec.Session
		services           string
		// stored is what users have written, and seen what a portal shows, before the migration.
		stored, seen map[string]any
		group        = NewGroup()
	)
	migrate := func(args ...string) Result {
		return Run(p.Home.Command("souk", append([]string{"migrate", "--live"}, args...)...))
	}
	// written has each object under one key, whichever group and export it is in.
	written := func() map[string]any {
		all := map[string]any{}
		for _, w := range everywhere {
			for _, kind := range [][2]string{
				{"ui.platform-mesh.io/v1alpha1", "ContentConfiguration"}, {"ui.platform-mesh.io/v1alpha1", "ProviderMetadata"}, {marketplace.GroupVersion.String(), "ProviderMetadata"},
			} {
				for name, obj := range w.All(kind[0], kind[1]) {
					result, _, _ := unstructured.NestedString(obj.Object, "status", "configurationResult")
					all[fmt.Sprint(w.Path, "/", kind[1], "/", name)] = []any{obj.GetLabels(), obj.Object["spec"], result}
				}
			}
		}
		for _, w := range []*Workspace{org, account} {
			all[w.Path.String()] = w.All("core.platform-mesh.io/v1alpha1", "AccountInfo")["account"].Object["metadata"]
		}
		return all
	}
	shown := func(marketplaceURL, contentURL string) func() (map[string]any, error) {
		return func() (map[string]any, error) {
			all := map[string]any{}
			for _, w := range []*Workspace{org, account} {
				var entries marketplace.MarketplaceEntryList
				if err := Must(kcpclient.New(w.ServedBy(marketplaceURL))).List(Ctx, &entries); err != nil {
					return nil, err
				}
				for _, e := range entries.Items {
					// The modules' own offerings come with their installation.
					if e.Spec.ProviderMetadata.Name != "souk" {
						all[w.Path.Join(e.Name).String()] = []any{e.Spec.DisplayName, e.Spec.APIBindingName, e.Spec.ProviderMetadata.Spec, e.Spec.APIExport.Annotations["kcp.io/path"]}
					}
				}
				var err error
				if all[w.Path.String()], err = w.NavigationAt(contentURL)(); err != nil {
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
			front   = p.NewBalancer(p.KCPURL())
		)
		front.Observe.Store(new(func(method string, code int) {
			if method != http.MethodGet && code < http.StatusMultipleChoices && budget.Add(-1) == 0 {
				session.Load().Kill()
			}
		}))
		for ; ; kills++ {
			budget.Store(1 + random.Int64N(int64(4+kills)))
			cmd := p.Home.Command("souk", append([]string{"migrate", "--live", "--apply"}, args...)...)
			cmd.Args = append(cmd.Args, "--server="+front.URL)
			session.Store(Start(cmd))
			if code := session.Load().Wait("5m").ExitCode(); code < 128 {
				return session.Load(), kills
			}
		}
	}
	boundTo := func(w *Workspace) (exports []string) {
		for _, b := range Must(w.Version.ListBindings(Ctx, w)) {
			if b.Bound && strings.HasPrefix(b.ExportPath, install.DefaultPlatform) {
				exports = append(exports, strings.TrimPrefix(b.ExportPath+":"+b.ExportName, install.DefaultPlatform+":"))
			}
		}
		return exports
	}

	BeforeAll(func() {
		needCorpus()
		p = StartUnsplit()
		org, shop = p.Add(localstack.Acme, "org"), p.Add(paths.ProvidersRoot.Join("shop"), "provider")
		account = p.Add(localstack.AcmeWeb, "account")
		everywhere = append(p.FillWithCorpus(NewOrigin(Sending(Page("Remote"))).URL), p.Home, org, account, shop)
		shop.PublishUnsplit(group, "Shop")
		Expect(shop.Create(Ctx, Objects(ReadFile(filepath.Join(Corpus, "providermetadata", "bad-empty-spec.yaml")))[0])).To(Succeed())
		account.ApplyYAML("apiVersion: terminal.platform-mesh.io/v1alpha1\nkind: Terminal\nmetadata: {name: open, finalizers: [terminal.platform-mesh.io/pod-finalizer]}")

		_, proxyCA := certifiedFor(p.Platform)
		inPlace = StartOperator(ContentController, p.Scoped, "--kcp-api-export-endpoint-slice-name="+UnsplitExport)
		_, services = p.StartVirtualWorkspaces(ContentWorkspace, proxyCA)
		org.Content("own", nil, Page("Own"))
		// Only its status has what tenants are shown.
		shop.Content("broken", ForExport(group, ui.EntityAccount), Page("Last good"))
		shop.Put("broken", ForExport(group, ui.EntityAccount), Inline(ui.ContentTypeJSON, "{"))
		account.BindEntry("mine", &marketplace.MarketplaceEntry{Spec: marketplace.MarketplaceEntrySpec{APIExport: *Must(shop.Export(Ctx, group))}})
		Eventually(account.NavigationAt(services + "/contentconfigurations")).Should(HaveKeyWithValue("broken", Page("Last good")))
		for _, w := range everywhere {
			for name := range w.All(ui.GroupVersion.String(), "ContentConfiguration") {
				Eventually(w.Cc(name)).Should(Satisfy(func(cc *ui.ContentConfiguration) bool { return cc.Status.ObservedGeneration == cc.Generation }))
			}
		}
		stored, seen = written(), Must(shown(services+"/marketplace", services+"/contentconfigurations")())
		Expect([]int{len(stored), len(seen)}).To(HaveEach(BeNumerically(">", 14)))
	})

	It("needs the core, which installs beside the old exports", func() {
		Expect(migrate()).To(FailWith("run `souk install` first"))
		Expect(Run(p.Home.Command("souk", "install", "--kubeconfig-dir="+p.KubeconfigDir()))).To(Printing("The core is installed"))
		Expect(migrate("--from-export=nothing")).To(FailWith("--from-export", "no APIExport nothing"))
		Expect(migrate("--skip=offerings")).To(FailWith("--skip", "contentconfigurations"))
		Expect(migrate()).To(Printing("the module ui is not installed; run `souk install ui`"))
		for _, module := range []string{"ui", "terminal"} {
			args := []string{"install", module, "--kubeconfig-dir=" + p.KubeconfigDir()}
			if module == "terminal" {
				args = append(args, "--webhook-url=https://127.0.0.1:"+FreePort())
			}
			Expect(Run(p.Home.Command("souk", args...))).To(Printing("is installed"))
		}
	})

	It("shows its plan, and writes nothing without --apply or without a backup", func() {
		front, writes := p.NewBalancer(p.KCPURL()), atomic.Int64{}
		front.Observe.Store(new(func(method string, _ int) {
			if method != http.MethodGet {
				writes.Add(1)
			}
		}))
		through := func(args ...string) Result {
			cmd := p.Home.Command("souk", append([]string{"migrate", "--live"}, args...)...)
			cmd.Args = append(cmd.Args, "--server="+front.URL)
			return Run(cmd)
		}
		Expect(through()).To(Printing(
			"+ root:orgs:acme:web: bind marketplace.platform-mesh.io",
			"+ root:providers:shop: bind providers.marketplace.platform-mesh.io; move ProviderMetadata team; offer APIExport "+group,
			"! root:providers:shop: ProviderMetadata providermetadata-sample does not fit the new schema",
			"! root:orgs:acme: its binding to core.platform-mesh.io also holds accountinfos.core.platform-mesh.io",
			"! root:orgs:acme:web: Terminal open would end", "--unbind-unused", "APIExport s3.example.com is not listed", "Nothing was changed",
		))
		Expect(through("--apply", "--backup-dir="+WriteTemp(nil))).To(FailWith("--backup-dir", "nothing was changed"))
		Expect([]int64{front.Codes[http.StatusOK].Load(), writes.Load()}).To(HaveExactElements(BeNumerically(">", 100), BeZero()))
	})

	It("moves the marketplace however often it is killed, and stops at what kcp cannot move", func() {
		last, kills := interrupted()
		Expect(kills).To(BeNumerically(">", 3))
		Expect(last).To(gexec.Exit(1))
		Expect(string(last.Out.Contents()) + string(last.Err.Contents())).To(SatisfyAll(ContainSubstring("stopped at"), ContainSubstring("--skip=contentconfigurations")))

		Expect(written()).To(Equal(stored))
		Eventually(shown(services+"/marketplace", services+"/contentconfigurations")).Should(Equal(seen))
		Eventually(func() map[string]unstructured.Unstructured {
			return shop.All("ui.platform-mesh.io/v1alpha1", "ProviderMetadata")
		}).Should(SatisfyAll(HaveLen(1), HaveKey("providermetadata-sample")))
		Expect(shop.OfferingNamed(group)()).To(HaveField("Spec.ProviderMetadataName", "team"))
		Expect(boundTo(org)).To(ConsistOf(UnsplitExport, "core:"+marketplace.TenantExportName, "ui:"+terminal.ExportName))
		Expect(boundTo(account)).To(ConsistOf(UnsplitExport, "core:"+marketplace.TenantExportName, terminal.ExportName))
	})

	It("finishes once the obstacles are gone or skipped, and then has nothing to do", func() {
		shop.Remove(&unstructured.Unstructured{Object: map[string]any{"apiVersion": "ui.platform-mesh.io/v1alpha1", "kind": "ProviderMetadata"}}, "providermetadata-sample")
		delete(stored, "root:providers:shop/ProviderMetadata/providermetadata-sample")
		// Its old finalizer holds it, as no controller runs.
		account.Remove(&terminal.Terminal{}, "open")

		backups := GinkgoT().TempDir()
		Expect(migrate("--apply", "--skip=contentconfigurations", "--backup-dir="+backups)).To(SatisfyAll(Printing("Done: 1 step"), HaveField("Err", ContainSubstring("[1/1] root:orgs:acme:web"))))
		Expect(boundTo(account)).To(ContainElement("ui:" + terminal.ExportName))
		files := Must(filepath.Glob(filepath.Join(backups, "*", account.Cluster.String()+".yaml")))
		Expect(Must(os.Stat(files[0])).Mode().Perm()).To(BeEquivalentTo(0o600))
		Expect(Objects(ReadFile(files[0]))).To(ConsistOf(HaveField("GetKind()", "APIBinding")))
		Expect(migrate("--apply", "--skip=contentconfigurations")).To(Printing("There is nothing to do"))
	})

	It("names what would keep a binding from going or from coming, and leaves that workspace alone", func() {
		held, crowded := p.Add(paths.ProvidersRoot.Join("held"), "provider"), p.Add(paths.ProvidersRoot.Join("crowded"), "provider")
		for _, w := range []*Workspace{held, crowded} {
			w.Put("page", nil, Inline(ui.ContentTypeJSON, Page("Page")))
		}
		held.Put("going", nil, Inline(ui.ContentTypeJSON, Page("Going")))
		held.PatchYAML(&ui.ContentConfiguration{}, "going", "metadata: {finalizers: [example.com/mine]}")
		held.Remove(&ui.ContentConfiguration{}, "going")
		Expect(crowded.Create(Ctx, crowded.Version.BindingTo(ui.ExportName, shop.Path.String(), Must(shop.Export(Ctx, group))))).To(Succeed())
		Expect(migrate("--unbind-unused")).To(SatisfyAll(Printing(
			"! root:providers:held: ContentConfiguration going has the finalizer example.com/mine",
			"! root:providers:crowded: the name of its APIBinding ui.platform-mesh.io is needed",
		), Not(HaveField("Out", MatchRegexp(`\+ root:providers:(held|crowded)`)))))
	})

	It("gives new workspaces Souk's exports", func() {
		Expect(boundTo(p.Add(localstack.Globex, "org"))).To(ConsistOf(UnsplitExport, "core:"+marketplace.TenantExportName, "ui:"+terminal.ExportName))
		Expect(boundTo(p.Add(paths.ProvidersRoot.Join("late"), "provider"))).To(ContainElement("core:" + marketplace.ProviderExportName))
	})

	It("moves content where the old binding may go, however often it is killed, and the split services show the same", func() {
		Eventually(inPlace.Terminate()).Should(gexec.Exit(0))
		backups := GinkgoT().TempDir()
		last, kills := interrupted("--unbind-unused", "--backup-dir="+backups)
		Expect(kills).To(BeNumerically(">", 3))
		Expect(last).To(gexec.Exit(1), "the organization's own content must stay")

		Expect(written()).To(Equal(stored))
		for _, w := range []*Workspace{shop, p.Home} {
			Expect(boundTo(w)).To(SatisfyAll(ContainElement("ui:"+ui.ExportName), Not(ContainElement(UnsplitExport))))
		}
		var saved []*unstructured.Unstructured
		for _, file := range Must(filepath.Glob(filepath.Join(backups, "*", p.Home.Cluster.String()+".yaml"))) {
			saved = append(saved, Objects(ReadFile(file))...)
		}
		for name, moved := range p.Home.All(ui.GroupVersion.String(), "ContentConfiguration") {
			Expect(saved).To(ContainElement(SatisfyAll(HaveField("GetName()", name), HaveField("Object", HaveKeyWithValue("spec", moved.Object["spec"])))))
		}
		var secrets corev1.SecretList
		Expect(p.Enter(localstack.Platform.Join(paths.CoreWorkspace), localstack.Admin).List(Ctx, &secrets, client.HasLabels{"marketplace.platform-mesh.io/migrating"})).To(Succeed())
		Expect(secrets.Items).To(BeEmpty())
		Eventually(shown(services+"/marketplace", services+"/contentconfigurations")).Should(Equal(seen))

		split := func(binary string, args ...string) (url string) {
			health, port := "127.0.0.1:"+FreePort(), FreePort()
			if ServicePaths[binary] != "" {
				args = append(args, "--bind-address=127.0.0.1", "--secure-port="+port, "--tls-cert-file="+p.Path(localstack.CertFile), "--tls-private-key-file="+p.Path(localstack.KeyFile))
			}
			Start(Command(binary, slices.Concat(args, []string{
				"--kubeconfig=" + install.KubeconfigPath(p.KubeconfigDir(), binary), "--unsplit-kubeconfig=" + p.Admin, "--health-probe-bind-address=" + health, "--metrics-bind-address=0",
			})...))
			Eventually(Get(http.DefaultClient, "http://"+health+"/readyz")).Should(HaveCode(http.StatusOK))
			return "https://127.0.0.1:" + port + ServicePaths[binary]
		}
		split(Controller)
		split(ContentController, "--allow-networks=127.0.0.1")
		contentURL := split(ContentWorkspace, "--core-kubeconfig="+install.KubeconfigPath(p.KubeconfigDir(), ContentWorkspace+"-core"))
		Eventually(shown(split(VirtualWorkspace), contentURL)).Should(Equal(seen))
		Eventually(shop.OfferingNamed(group)).Should(BeReady(marketplace.ReasonListed))
		Eventually(shop.Cc("broken")).Should(SatisfyAll(BeInvalid(""), HaveResult(Page("Last good"))))
		org.Content("own", nil, Page("Still in the old export"))
		Eventually(org.NavigationAt(contentURL)).Should(HaveKeyWithValue("own", Page("Still in the old export")))
	})

	It("keeps what is written just before a swap, and lets kcp delete no dependent object", func() {
		old := Must(p.Home.Export(Ctx, UnsplitExport))
		withPage := func(name string) (*Workspace, string) {
			w := p.Enter(Must(p.Root.Ensure(Ctx, paths.ProvidersRoot.Join(name), install.Universal)).Path, localstack.Admin)
			Expect(w.Bind(Ctx, p.Home.Path, old)).To(Succeed())
			Eventually(func() error { return w.List(Ctx, &ui.ContentConfigurationList{}) }).Should(Succeed())
			w.Put("page", nil, Inline(ui.ContentTypeJSON, Page("Early")))
			return w, fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: ContentConfiguration, name: page, uid: %s}]", ui.GroupVersion, Must(w.Cc("page")()).UID)
		}
		busy, ownedByPage := withPage("busy")
		for _, name := range []string{"child", "doomed", UnsplitExport} {
			busy.Put(name, nil, Inline(ui.ContentTypeJSON, Page(name)))
		}
		busy.PatchYAML(&ui.ContentConfiguration{}, "child", "metadata: {"+ownedByPage+"}")
		owner, ownedByPage := withPage("owner")
		owner.ApplyYAML("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: dependent, " + ownedByPage + "}}")

		front := p.NewBalancer(p.KCPURL())
		front.Precede.Store(new(func(r *http.Request) {
			defer GinkgoRecover()
			if r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "/apibindings/"+UnsplitExport) {
				busy.PatchYAML(&ui.ContentConfiguration{}, "page", fmt.Sprintf("spec: {inlineConfiguration: {content: %q}}", Page("Late")))
				busy.Put("new", nil, Inline(ui.ContentTypeJSON, Page("New")))
				busy.Remove(&ui.ContentConfiguration{}, "doomed")
				// It has the binding's name.
				busy.Remove(&ui.ContentConfiguration{}, UnsplitExport)
			}
		}))
		cmd := p.Home.Command("souk", "migrate", "--live", "--apply", "--unbind-unused")
		cmd.Args = append(cmd.Args, "--server="+front.URL)
		Expect(Run(cmd)).To(diagnose("! root:providers:owner: kcp would delete ConfigMap default/dependent"))

		Expect(boundTo(busy)).To(SatisfyAll(ContainElement("ui:"+ui.ExportName), Not(ContainElement(UnsplitExport))))
		Expect(slices.Collect(maps.Keys(busy.All(ui.GroupVersion.String(), "ContentConfiguration")))).To(ConsistOf("page", "child", "new"))
		moved := Must(busy.Cc("page")())
		Expect(moved.Spec.InlineConfiguration.Content).To(Equal(Page("Late")))
		Expect(Must(busy.Cc("child")()).OwnerReferences).To(ConsistOf(HaveField("UID", moved.UID)))
		Expect(boundTo(owner)).To(ContainElement(UnsplitExport))
		Expect(owner.Kubectl("", "get", "configmap", "dependent")).To(Printing("dependent"))
	})
})

var _ = Describe("souk migrate, with files", Label("platformmesh"), func() {
	It("makes of the corpus what a split platform takes, and changes nothing the second time", func() {
		needCorpus()
		dir, provider := GinkgoT().TempDir(), NewProvider()
		var files []string
		for _, kind := range []string{"apiexports", "providermetadata", "contentconfigurations"} {
			files = append(files, filepath.Join(dir, kind+".yaml"))
			Expect(os.WriteFile(files[len(files)-1], []byte(ReadFile(filepath.Join(Corpus, kind, "httpbin.yaml"))), 0o600)).To(Succeed())
		}
		Expect(Run(Command("souk", append([]string{"migrate", "--write"}, files...)...))).To(Printing("Wrote "+files[0], "Wrote "+files[1]))
		Expect(ReadFile(files[0])).To(HavePrefix(ReadFile(filepath.Join(Corpus, "apiexports", "httpbin.yaml"))))
		Expect(ReadFile(files[1])).To(Equal(inCoreGroup(filepath.Join(Corpus, "providermetadata", "httpbin.yaml"))))
		Expect(Run(Command("souk", append([]string{"migrate", "--write"}, files...)...))).To(SatisfyAll(HaveField("Out", ""), HaveField("Err", ContainSubstring("nothing to change"))))

		provider.ApplyYAML("%s", ReadFile(files[1])+"\n---\n"+ReadFile(files[0]))
		Eventually(provider.OfferingNamed(Objects(ReadFile(files[0]))[0].GetName())).Should(HaveField("Status.EntryName", Not(BeEmpty())))
	})

	It("refuses a mix of its two jobs", func() {
		Expect(Run(Command("souk", "migrate"))).To(FailWith("give a FILE"))
		Expect(Run(Command("souk", "migrate", "--apply", "a.yaml"))).To(FailWith("--apply", "--write"))
		Expect(Run(Command("souk", "migrate", "--live", "a.yaml"))).To(FailWith("--live"))
	})
})
