package e2e_test

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("A workspace that the service has yet to know", Label("core"), func() {
	It("gets a right or a retryable answer, from the moment it is Ready and during a restart", func() {
		name := NewProvider().Publish(NewGroup())
		// The user makes these workspaces, and so is their admin from the start.
		parent := NewTenant()
		entry := parent.Sees(name)
		tenants := make([]*Workspace, 20)

		// settle asks until the answer is right, and fails on any wrong one.
		settle := func(w *Workspace, right OmegaMatcher, down bool) {
			Eventually(func() (Response, error) {
				answer, err := w.Fetching(EntriesPath)()
				if down && errors.Is(err, syscall.ECONNREFUSED) {
					return answer, err
				}
				Expect(answer, err).To(SatisfyAny(right, BeRetryable("")))
				return answer, nil
			}).WithPolling(20 * time.Millisecond).Should(HaveCode(http.StatusOK))
		}
		each := func(do func(i int)) {
			var group sync.WaitGroup
			for i := range tenants {
				group.Go(func() {
					defer GinkgoRecover()
					do(i)
				})
			}
			group.Wait()
		}

		each(func(i int) {
			made := Must(parent.Ensure(Ctx, parent.Path.Join(Unique("new")), localstack.TenantType))
			tenants[i] = &Workspace{Workspace: made, Platform: Shared}
			settle(tenants[i], Listing(name), false)
		})

		By("restarting the service, once half of them have installed the entry")
		binding := func(i int) string { return fmt.Sprint("mine-", i) }
		for i := 0; i < len(tenants); i += 2 {
			tenants[i].BindEntry(binding(i), entry)
		}
		for i := 0; i < len(tenants); i += 2 {
			tenants[i].Sees(name, InPhase(marketplace.PhaseInstalled))
		}
		process := Pause(VirtualWorkspace)
		process.Launch(Ctx)
		each(func(i int) {
			installed := HaveField("Body", ContainSubstring(`"apiBindingName":"`+binding(i)+`"`))
			if i%2 == 1 {
				installed = HaveField("Body", Not(ContainSubstring("apiBindingName")))
			}
			settle(tenants[i], SatisfyAll(Listing(name), installed), true)
		})
	})
})
