package e2e_test

import (
	"errors"
	"net/http"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("A binary that starts while an endpoint slice is empty", Label("core"), func() {
	var (
		tenant *Workspace
		name   string
	)
	BeforeEach(func() {
		provider, group := NewAuthor(), NewGroup()
		tenant, name = NewAccount(), provider.Publish(group)
		tenant.Install(group)
		provider.Content("page", ForExport(group, ui.EntityAccount), Page("Page"))
		Eventually(tenant.Navigation()).Should(HaveKey("page"))
	})
	home := func(name string) *Workspace { return Shared.Enter(localstack.Platform.Join(name), localstack.Admin) }
	doubts := func(checkURL string) {
		GinkgoHelper()
		Eventually(Get(http.DefaultClient, checkURL)).Should(HaveField("Body", ContainSubstring("kcp does not fill APIExportEndpointSlice")))
	}

	DescribeTable("gives no false empty list", func(binary, workspace, slice, check, path string) {
		right := Listing(map[string]string{EntriesPath: name, ContentPath: "page"}[path])
		settles := func(r *Replica) {
			GinkgoHelper()
			Eventually(func() (Response, error) {
				answer, err := Get(tenant.HTTP(), tenant.ServedBy(r.URL).Host+path)()
				if !errors.Is(err, syscall.ECONNREFUSED) {
					Expect(answer, err).To(SatisfyAny(right, BeRetryable("")))
				}
				return answer, err
			}).WithPolling(10 * time.Millisecond).Should(right)
			r.Terminate().Wait()
		}
		mend := home(workspace).EmptySlice(slice)
		replica := LaunchReplica(binary)
		doubts(replica.HealthURL + "/readyz/" + check)
		Eventually(Get(tenant.HTTP(), tenant.ServedBy(replica.URL).Host+path)).Should(BeRetryable("filling its caches"))
		mend()
		settles(replica)

		By("deleting the slice as a replica starts")
		replica = LaunchReplica(binary)
		Eventually(Get(http.DefaultClient, replica.HealthURL+"/healthz")).WithPolling(time.Millisecond).Should(HaveCode(http.StatusOK))
		home(workspace).RemakeSlice(slice)
		settles(replica)
	},
		Entry("of entries", VirtualWorkspace, "core", marketplace.ProviderExportName, "catalog", EntriesPath),
		Entry("of content", ContentWorkspace, localstack.UIWorkspace, ui.ExportName, "content", ContentPath),
	)

	It("deletes no stored entry", func() {
		tenant.Sees(name, InPhase(marketplace.PhaseInstalled))
		before, process := Must(tenant.Stored(name)()), Pause(Controller)
		mend := home("core").EmptySlice(marketplace.ProviderExportName)
		process.Launch(Ctx)
		doubts(process.HealthURL + "/readyz/catalog")
		Expect(Metric(process.MetricsURL, WritesMetric)).To(BeZero())
		mend()
		Expect(process.AwaitReady(Ctx)).To(Succeed())
		AwaitIdle(Controller)
		Expect(tenant.Stored(name)()).To(Equal(before))
	})
})
