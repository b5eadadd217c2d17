package e2e_test

import (
	"errors"
	"net/http"
	"sync"
	"syscall"
	"time"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
)

// emptySlice has kcp empty a slice, by giving it a partition that does not exist. It returns the function that mends it.
func (w *workspace) emptySlice(name string) func() {
	GinkgoHelper()
	mend := sync.OnceFunc(func() { w.patch(&apisv1alpha1.APIExportEndpointSlice{}, name, "spec: {partition: null}") })
	DeferCleanup(mend)
	w.patch(&apisv1alpha1.APIExportEndpointSlice{}, name, "spec: {partition: none}")
	Eventually(fetch[apisv1alpha1.APIExportEndpointSlice](w, name)).Should(HaveField("Status.APIExportEndpoints", BeEmpty()))
	return mend
}

// remakeSlice deletes a slice and makes it again, unless kcp is quicker. It is empty until kcp fills it.
func (w *workspace) remakeSlice(name string) {
	GinkgoHelper()
	old := must(fetch[apisv1alpha1.APIExportEndpointSlice](w, name)())
	Expect(w.Delete(ctx, old)).To(Succeed())
	Expect(client.IgnoreAlreadyExists(w.Create(ctx, &apisv1alpha1.APIExportEndpointSlice{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: old.Spec}))).To(Succeed())
}

var _ = Describe("A binary that starts while an endpoint slice is empty", Label("core"), func() {
	var (
		tenant *workspace
		name   string
	)
	BeforeEach(func() {
		provider, group := newAuthor(), newGroup()
		tenant, name = newAccount(), provider.publish(group)
		tenant.install(group)
		provider.content("page", forExport(group, ui.EntityAccount), page("Page"))
		Eventually(tenant.navigation()).Should(HaveKey("page"))
	})
	home := func(name string) *workspace { return stack.enter(localstack.Platform.Join(name), localstack.Admin) }
	doubts := func(checkURL string) {
		GinkgoHelper()
		Eventually(get(http.DefaultClient, checkURL)).Should(HaveField("Body", ContainSubstring("kcp does not fill APIExportEndpointSlice")))
	}

	DescribeTable("gives no false empty list", func(binary, workspace, slice, check, path string) {
		right := listing(map[string]string{entriesPath: name, contentPath: "page"}[path])
		settles := func(r *replica) {
			GinkgoHelper()
			Eventually(func() (response, error) {
				answer, err := get(tenant.http(), tenant.servedBy(r.url).Host+path)()
				if !errors.Is(err, syscall.ECONNREFUSED) {
					Expect(answer, err).To(SatisfyAny(right, beRetryable("")))
				}
				return answer, err
			}).WithPolling(10 * time.Millisecond).Should(right)
			r.Terminate().Wait()
		}
		mend := home(workspace).emptySlice(slice)
		replica := launchReplica(binary)
		doubts(replica.healthURL + "/readyz/" + check)
		Eventually(get(tenant.http(), tenant.servedBy(replica.url).Host+path)).Should(beRetryable("filling its caches"))
		mend()
		settles(replica)

		By("deleting the slice as a replica starts")
		replica = launchReplica(binary)
		Eventually(get(http.DefaultClient, replica.healthURL+"/healthz")).WithPolling(time.Millisecond).Should(haveCode(http.StatusOK))
		home(workspace).remakeSlice(slice)
		settles(replica)
	},
		Entry("of entries", virtualWorkspace, "core", marketplace.ProviderExportName, "catalog", entriesPath),
		Entry("of content", contentWorkspace, localstack.UIWorkspace, ui.ExportName, "content", contentPath),
	)

	It("deletes no stored entry", func() {
		tenant.sees(name, inPhase(marketplace.PhaseInstalled))
		before, process := must(tenant.stored(name)()), pause(controller)
		mend := home("core").emptySlice(marketplace.ProviderExportName)
		process.Launch(ctx)
		doubts(process.HealthURL + "/readyz/catalog")
		Expect(metric(process.MetricsURL, writesMetric)).To(BeZero())
		mend()
		Expect(process.AwaitReady(ctx)).To(Succeed())
		awaitIdle(controller)
		Expect(tenant.stored(name)()).To(Equal(before))
	})
})
