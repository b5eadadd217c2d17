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
)

var _ = Describe("A workspace that the service has yet to know", Label("core"), func() {
	It("gets a right or a retryable answer, from the moment it is Ready and during a restart", func() {
		name := newProvider().publish(newGroup())
		// The user makes these workspaces, and so is their admin from the start.
		parent := newTenant()
		entry := parent.sees(name)
		tenants := make([]*workspace, 20)

		// settle asks until the answer is right, and fails on any wrong one.
		settle := func(w *workspace, right OmegaMatcher, down bool) {
			Eventually(func() (response, error) {
				answer, err := w.get(entriesPath)()
				if down && errors.Is(err, syscall.ECONNREFUSED) {
					return answer, err
				}
				Expect(answer, err).To(SatisfyAny(right, beRetryable("")))
				return answer, nil
			}).WithPolling(20 * time.Millisecond).Should(haveCode(http.StatusOK))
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
			made := must(parent.Ensure(ctx, parent.Path.Join(unique("new")), localstack.TenantType))
			tenants[i] = &workspace{Workspace: made, platform: stack}
			settle(tenants[i], listing(name), false)
		})

		By("restarting the service, once half of them have installed the entry")
		binding := func(i int) string { return fmt.Sprint("mine-", i) }
		for i := 0; i < len(tenants); i += 2 {
			tenants[i].bind(binding(i), entry)
		}
		for i := 0; i < len(tenants); i += 2 {
			tenants[i].sees(name, inPhase(marketplace.PhaseInstalled))
		}
		process := pause(virtualWorkspace)
		process.Launch(ctx)
		each(func(i int) {
			installed := HaveField("Body", ContainSubstring(`"apiBindingName":"`+binding(i)+`"`))
			if i%2 == 1 {
				installed = HaveField("Body", Not(ContainSubstring("apiBindingName")))
			}
			settle(tenants[i], SatisfyAll(listing(name), installed), true)
		})
	})
})
