package e2e_test

import (
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("Remote content", Label("ui"), func() {
	var author *Workspace
	BeforeEach(func() { author = NewAuthor() })

	It("follows a source that changes, fails in every way and is repaired, and keeps the last good result", func() {
		Replace(ContentController, "--refresh-interval=1s")
		source, cc := NewOrigin(Sending(Page("First"))), author.Cc("remote")
		author.Put("remote", nil, Remote(source.URL))
		Eventually(cc).Should(BeComplete(Page("First")))
		source.Serve(Sending(Page("Second")))
		Eventually(cc).Should(BeComplete(Page("Second")))
		Eventually(author.Navigation()).Should(HaveKeyWithValue("remote", Page("Second")))

		for _, fault := range []struct {
			handler http.HandlerFunc
			want    OmegaMatcher
		}{
			{func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }, SatisfyAll(
				BeUnready(ui.ReasonFetchFailed, "spec.remoteConfiguration.url cannot be fetched: the server answers 500"),
				HaveCondition(ui.ConditionValid, metav1.ConditionTrue, ui.ReasonValidationSucceeded, ""),
			)},
			{Sending("<!doctype html><title>Sign in</title>"), BeInvalid("it looks like HTML")},
			{Hanging, BeUnready(ui.ReasonFetchFailed, "longer than the limit of 10s")},
			{func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Encoding", "gzip")
				zipped := gzip.NewWriter(w)
				defer zipped.Close()
				fmt.Fprint(zipped, Page(strings.Repeat("x", ui.MaxContentSize)))
			}, BeUnready(ui.ReasonFetchFailed, "larger than the limit of 512 KiB")},
		} {
			source.Serve(fault.handler)
			Eventually(cc).Should(SatisfyAll(fault.want, HaveResult(Page("Second"))))
			Expect(author.Navigation()()).To(HaveKeyWithValue("remote", Page("Second")))
		}

		source.Serve(Sending(Page("Repaired")))
		Eventually(cc).Should(SatisfyAll(BeComplete(Page("Repaired")), HaveField("Generation", BeEquivalentTo(1))))

		By("sending its ETag, and writing nothing while it is unchanged")
		version := Must(cc()).ResourceVersion
		source.Serve(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("ETag", `"v3"`)
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(Page("Repaired")))
		})
		Eventually(func() int { return strings.Count(fmt.Sprint(source.Header("If-None-Match")()), `"v3"`) }).Should(BeNumerically(">=", 3))
		Expect(cc()).To(HaveField("ResourceVersion", version))
	})

	It("fetches internalUrl at once for the refresh label, which goes after a pass without errors", func() {
		Replace(ContentController, "--refresh-interval=1h")
		source, cc := NewOrigin(Sending("name: test\nluigiConfigFragment: {data: {nodes: [{urlSuffix: a}]}}")), author.Cc("remote")
		author.Put("remote", nil, ui.ContentConfigurationSpec{RemoteConfiguration: &ui.RemoteConfiguration{URL: "https://portal.invalid/content.yaml", InternalURL: source.URL}})
		Eventually(cc).Should(BeComplete(WithNodes(`{"url":"https://portal.invalid/a"}`)))
		refresh := func() {
			author.PatchYAML(&ui.ContentConfiguration{}, "remote", "metadata: {labels: {"+ui.RefreshLabel+": ''}}")
		}
		unlabelled := HaveField("Labels", Not(HaveKey(ui.RefreshLabel)))

		for _, label := range []string{"Once", "Twice"} {
			source.Serve(Sending(Page(label)))
			refresh()
			Eventually(cc).Should(SatisfyAll(BeComplete(Page(label)), unlabelled))
		}
		source.Serve(http.NotFound)
		refresh()
		Eventually(cc).Should(BeUnready(ui.ReasonFetchFailed, "internalUrl"))
		Expect(cc()).NotTo(unlabelled)
		source.Serve(Sending(Page("Back")))
		Eventually(cc).Should(SatisfyAll(BeComplete(Page("Back")), unlabelled))
	})

	It("does not reach loopback unless the operator allows it", func() {
		process := Pause(ContentController)
		allowing := process.Args
		DeferCleanup(func() { process.Args = allowing })
		process.Args = slices.DeleteFunc(slices.Clone(allowing), func(arg string) bool { return strings.HasPrefix(arg, "--allow-networks") })
		Expect(process.Start(Ctx)).To(Succeed())

		source := NewOrigin(Sending(Page("Private")))
		author.Put("remote", nil, Remote(source.URL))
		Eventually(author.Cc("remote")).Should(BeUnready(ui.ReasonFetchFailed, "--allow-networks"))
		Expect(source.Header("Accept")()).To(BeEmpty())
	})

	It("holds up nobody with 100 hanging sources", func() {
		other, healthy := NewAuthor(), NewOrigin(Sending(Page("Healthy")))
		var open atomic.Int32
		stuck := NewOrigin(func(w http.ResponseWriter, r *http.Request) {
			open.Add(1)
			defer open.Add(-1)
			Hanging(w, r)
		})
		// One worker would be enough to stall everything, if it waited for a server.
		process := Pause(ContentController)
		for i := range 100 {
			author.Put(fmt.Sprint("stuck-", i), nil, Remote(stuck.URL))
		}
		other.Put("inline", nil, Inline(ui.ContentTypeJSON, Page("Inline")))
		other.Put("remote", nil, Remote(healthy.URL))
		author.Put("well", nil, Remote(healthy.URL))
		Start(Command(ContentController, append(slices.Clone(process.Args), "--max-concurrent-reconciles=1")...))

		Eventually(func(g Gomega) {
			g.Expect(other.Cc("inline")()).To(BeComplete(Page("Inline")))
			g.Expect(other.Cc("remote")()).To(BeComplete(Page("Healthy")))
			g.Expect(author.Cc("well")()).To(BeComplete(Page("Healthy")))
			g.Expect(open.Load()).To(BeEquivalentTo(100), "all must still hang")
		}).Should(Succeed())
		other.Content("added", nil, Page("Added"))
	})

	It("sends only a Secret that opted in, and not to another host", func() {
		protected, elsewhere := NewOrigin(Sending(Page("Protected"))), NewOrigin(Sending(Page("Elsewhere")))
		authenticated := func(kind string, secret ui.SecretReference) ui.ContentConfigurationSpec {
			spec := Remote(protected.URL)
			spec.RemoteConfiguration.Authentication = &ui.Authentication{Type: kind, SecretRef: secret}
			return spec
		}
		secret := func(namespace, labels, data string) {
			author.ApplyYAML("apiVersion: v1\nkind: Namespace\nmetadata: {name: %s}\n---\napiVersion: v1\nkind: Secret\nmetadata: {namespace: %[1]s, name: login, labels: {%s}}\nstringData: {%s}", namespace, labels, data)
		}
		optIn, cc := ui.CredentialsLabel+`: "true"`, author.Cc("remote")

		secret(corev1.NamespaceDefault, "", "token: first-secret")
		author.Put("remote", nil, authenticated("Bearer", ui.SecretReference{Name: "login"}))
		Eventually(cc).Should(BeUnready(ui.ReasonCredentialsUnusable, "no Secret default/login with the label "+ui.CredentialsLabel))
		Expect(protected.Header("Authorization")()).To(BeEmpty())

		secret(corev1.NamespaceDefault, optIn, "token: first-secret")
		Eventually(cc).Should(BeComplete(Page("Protected")))
		Expect(protected.Header("Authorization")()).To(HaveEach("Bearer first-secret"))
		secret(corev1.NamespaceDefault, optIn, "token: second-secret")
		Eventually(protected.Header("Authorization")).Should(ContainElement("Bearer second-secret"))

		secret("other", optIn, "username: a, password: b")
		protected.Serve(http.RedirectHandler(elsewhere.URL, http.StatusFound).ServeHTTP)
		author.Put("remote", nil, authenticated("Basic", ui.SecretReference{Namespace: "other", Name: "login"}))
		Eventually(protected.Header("Authorization")).Should(ContainElement("Basic YTpi"))
		Eventually(cc).Should(BeComplete(Page("Elsewhere")))
		Expect(elsewhere.Header("Authorization")()).To(HaveEach(""))
		Expect(ReadFile(Shared.Process(ContentController).LogFile)).NotTo(ContainSubstring("-secret"))
	})

	It("stops fetching for 50 deleted workspaces, with goroutines and queue back where they were", func() {
		url, source := Replace(ContentController, "--refresh-interval=1s").MetricsURL, NewOrigin(Sending(Page("Page")))
		source.Config.SetKeepAlivesEnabled(false)
		level := func(name string) func() float64 { return func() float64 { return Metric(url, name) } }
		Eventually(level("souk_content_remote_sources")).Should(BeZero())
		author.Content("warm", nil, Page("Warm"))
		before := level("go_goroutines")()

		module := Shared.Enter(localstack.Platform.Join(localstack.UIWorkspace), localstack.Admin)
		export := Must(module.Export(Ctx, ui.ExportName))
		var names []string
		var group errgroup.Group
		group.SetLimit(10)
		for i := range 50 {
			names = append(names, fmt.Sprint("w", i))
			group.Go(func() error {
				ws, err := Shared.Root.Ensure(Ctx, author.Path.Join(fmt.Sprint("w", i)), install.Universal)
				if err != nil {
					return err
				}
				cc := &ui.ContentConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "remote"}, Spec: Remote(source.URL)}
				return cmp.Or(ws.Bind(Ctx, module.Path, export), await.Until(Ctx, "the kind", func(ctx context.Context) error { return ws.Create(ctx, cc) }))
			})
		}
		Expect(group.Wait()).To(Succeed())
		Eventually(level("souk_content_remote_sources")).Should(BeEquivalentTo(50))

		for _, name := range names {
			author.Remove(&tenancyv1alpha1.Workspace{}, name)
		}
		Eventually(level("souk_content_remote_sources"), "4m").Should(BeZero())
		Eventually(level("workqueue_depth")).Should(BeZero())
		// A spare connection to kcp takes 90 s to close.
		Eventually(level("go_goroutines"), "3m").Should(BeNumerically("<=", before))
	})
})
