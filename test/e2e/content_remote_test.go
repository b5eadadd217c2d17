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
)

var _ = Describe("Remote content", Label("ui"), func() {
	var author *workspace
	BeforeEach(func() { author = newAuthor() })

	It("follows a source that changes, fails in every way and is repaired, and keeps the last good result", func() {
		replace(contentController, "--refresh-interval=1s")
		source, cc := newOrigin(sending(page("First"))), author.cc("remote")
		author.put("remote", nil, remote(source.URL))
		Eventually(cc).Should(beComplete(page("First")))
		source.serve(sending(page("Second")))
		Eventually(cc).Should(beComplete(page("Second")))

		for _, fault := range []struct {
			handler http.HandlerFunc
			want    OmegaMatcher
		}{
			{func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }, SatisfyAll(
				beUnready(ui.ReasonFetchFailed, "spec.remoteConfiguration.url cannot be fetched: the server answers 500"),
				haveCondition(ui.ConditionValid, metav1.ConditionTrue, ui.ReasonValidationSucceeded, ""),
			)},
			{sending("<!doctype html><title>Sign in</title>"), beInvalid("it looks like HTML")},
			{hanging, beUnready(ui.ReasonFetchFailed, "longer than the limit of 10s")},
			{func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Encoding", "gzip")
				zipped := gzip.NewWriter(w)
				defer zipped.Close()
				fmt.Fprint(zipped, page(strings.Repeat("x", ui.MaxContentSize)))
			}, beUnready(ui.ReasonFetchFailed, "larger than the limit of 512 KiB")},
		} {
			source.serve(fault.handler)
			Eventually(cc).Should(SatisfyAll(fault.want, haveResult(page("Second"))))
			Expect(author.navigation()()).To(HaveKeyWithValue("remote", page("Second")))
		}

		source.serve(sending(page("Repaired")))
		Eventually(cc).Should(SatisfyAll(beComplete(page("Repaired")), HaveField("Generation", BeEquivalentTo(1))))

		By("sending its ETag, and writing nothing while it is unchanged")
		version := must(cc()).ResourceVersion
		source.serve(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("ETag", `"v3"`)
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(page("Repaired")))
		})
		Eventually(func() int { return strings.Count(fmt.Sprint(source.header("If-None-Match")()), `"v3"`) }).Should(BeNumerically(">=", 3))
		Expect(cc()).To(HaveField("ResourceVersion", version))
	})

	It("fetches internalUrl at once for the refresh label, which goes after a pass without errors", func() {
		replace(contentController, "--refresh-interval=1h")
		source, cc := newOrigin(sending("name: test\nluigiConfigFragment: {data: {nodes: [{urlSuffix: a}]}}")), author.cc("remote")
		author.put("remote", nil, ui.ContentConfigurationSpec{RemoteConfiguration: &ui.RemoteConfiguration{URL: "https://portal.invalid/content.yaml", InternalURL: source.URL}})
		Eventually(cc).Should(beComplete(withNodes(`{"url":"https://portal.invalid/a"}`)))
		refresh := func() {
			author.patch(&ui.ContentConfiguration{}, "remote", "metadata: {labels: {"+ui.RefreshLabel+": ''}}")
		}
		unlabelled := HaveField("Labels", Not(HaveKey(ui.RefreshLabel)))

		for _, label := range []string{"Once", "Twice"} {
			source.serve(sending(page(label)))
			refresh()
			Eventually(cc).Should(SatisfyAll(beComplete(page(label)), unlabelled))
		}
		source.serve(http.NotFound)
		refresh()
		Eventually(cc).Should(beUnready(ui.ReasonFetchFailed, "internalUrl"))
		Expect(cc()).NotTo(unlabelled)
		source.serve(sending(page("Back")))
		Eventually(cc).Should(SatisfyAll(beComplete(page("Back")), unlabelled))
	})

	It("does not reach loopback unless the operator allows it", func() {
		process := pause(contentController)
		allowing := process.Args
		DeferCleanup(func() { process.Args = allowing })
		process.Args = slices.DeleteFunc(slices.Clone(allowing), func(arg string) bool { return strings.HasPrefix(arg, "--allow-networks") })
		Expect(process.Start(ctx)).To(Succeed())

		source := newOrigin(sending(page("Private")))
		author.put("remote", nil, remote(source.URL))
		Eventually(author.cc("remote")).Should(beUnready(ui.ReasonFetchFailed, "--allow-networks"))
		Expect(source.header("Accept")()).To(BeEmpty())
	})

	It("holds up nobody with 100 hanging sources", func() {
		other, healthy := newAuthor(), newOrigin(sending(page("Healthy")))
		var open atomic.Int32
		stuck := newOrigin(func(w http.ResponseWriter, r *http.Request) {
			open.Add(1)
			defer open.Add(-1)
			hanging(w, r)
		})
		// One worker would be enough to stall everything, if it waited for a server.
		process := pause(contentController)
		for i := range 100 {
			author.put(fmt.Sprint("stuck-", i), nil, remote(stuck.URL))
		}
		other.put("inline", nil, inline(ui.ContentTypeJSON, page("Inline")))
		other.put("remote", nil, remote(healthy.URL))
		author.put("well", nil, remote(healthy.URL))
		start(command(contentController, append(slices.Clone(process.Args), "--max-concurrent-reconciles=1")...))

		Eventually(func(g Gomega) {
			g.Expect(other.cc("inline")()).To(beComplete(page("Inline")))
			g.Expect(other.cc("remote")()).To(beComplete(page("Healthy")))
			g.Expect(author.cc("well")()).To(beComplete(page("Healthy")))
			g.Expect(open.Load()).To(BeEquivalentTo(100), "all must still hang")
		}).Should(Succeed())
		other.content("added", nil, page("Added"))
	})

	It("sends only a Secret that opted in, and not to another host", func() {
		protected, elsewhere := newOrigin(sending(page("Protected"))), newOrigin(sending(page("Elsewhere")))
		authenticated := func(kind string, secret ui.SecretReference) ui.ContentConfigurationSpec {
			spec := remote(protected.URL)
			spec.RemoteConfiguration.Authentication = &ui.Authentication{Type: kind, SecretRef: secret}
			return spec
		}
		secret := func(namespace, labels, data string) {
			author.apply("apiVersion: v1\nkind: Namespace\nmetadata: {name: %s}\n---\napiVersion: v1\nkind: Secret\nmetadata: {namespace: %[1]s, name: login, labels: {%s}}\nstringData: {%s}", namespace, labels, data)
		}
		optIn, cc := ui.CredentialsLabel+`: "true"`, author.cc("remote")

		secret(corev1.NamespaceDefault, "", "token: first-secret")
		author.put("remote", nil, authenticated("Bearer", ui.SecretReference{Name: "login"}))
		Eventually(cc).Should(beUnready(ui.ReasonCredentialsUnusable, "no Secret default/login with the label "+ui.CredentialsLabel))
		Expect(protected.header("Authorization")()).To(BeEmpty())

		secret(corev1.NamespaceDefault, optIn, "token: first-secret")
		Eventually(cc).Should(beComplete(page("Protected")))
		Expect(protected.header("Authorization")()).To(HaveEach("Bearer first-secret"))
		secret(corev1.NamespaceDefault, optIn, "token: second-secret")
		Eventually(protected.header("Authorization")).Should(ContainElement("Bearer second-secret"))

		secret("other", optIn, "username: a, password: b")
		protected.serve(http.RedirectHandler(elsewhere.URL, http.StatusFound).ServeHTTP)
		author.put("remote", nil, authenticated("Basic", ui.SecretReference{Namespace: "other", Name: "login"}))
		Eventually(protected.header("Authorization")).Should(ContainElement("Basic YTpi"))
		Eventually(cc).Should(beComplete(page("Elsewhere")))
		Expect(elsewhere.header("Authorization")()).To(HaveEach(""))
		Expect(readFile(stack.Process(contentController).LogFile)).NotTo(ContainSubstring("-secret"))
	})

	It("stops fetching for 50 deleted workspaces, with goroutines and queue back where they were", func() {
		url, source := replace(contentController, "--refresh-interval=1s").metricsURL, newOrigin(sending(page("Page")))
		source.Config.SetKeepAlivesEnabled(false)
		level := func(name string) func() float64 { return func() float64 { return metric(url, name) } }
		Eventually(level("souk_content_remote_sources")).Should(BeZero())
		author.content("warm", nil, page("Warm"))
		before := level("go_goroutines")()

		module := stack.enter(localstack.Platform.Join(localstack.UIWorkspace), localstack.Admin)
		export := must(module.Export(ctx, ui.ExportName))
		var names []string
		var group errgroup.Group
		group.SetLimit(10)
		for i := range 50 {
			names = append(names, fmt.Sprint("w", i))
			group.Go(func() error {
				ws, err := stack.root.Ensure(ctx, author.Path.Join(fmt.Sprint("w", i)), install.Universal)
				if err != nil {
					return err
				}
				cc := &ui.ContentConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "remote"}, Spec: remote(source.URL)}
				return cmp.Or(ws.Bind(ctx, module.Path, export), await.Until(ctx, "the kind", func(ctx context.Context) error { return ws.Create(ctx, cc) }))
			})
		}
		Expect(group.Wait()).To(Succeed())
		Eventually(level("souk_content_remote_sources")).Should(BeEquivalentTo(50))

		for _, name := range names {
			author.remove(&tenancyv1alpha1.Workspace{}, name)
		}
		Eventually(level("souk_content_remote_sources"), "4m").Should(BeZero())
		Eventually(level("workqueue_depth")).Should(BeZero())
		// A spare connection to kcp takes 90 s to close.
		Eventually(level("go_goroutines"), "3m").Should(BeNumerically("<=", before))
	})
})
