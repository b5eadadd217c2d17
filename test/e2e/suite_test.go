// Package e2e_test runs the built binaries against a real kcp, each under its own service account.
package e2e_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/log"

	. "github.com/souk-project/souk/test/framework"
)

func TestE2E(t *testing.T) {
	log.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	// This bounds a hang. No spec measures time.
	SetDefaultEventuallyTimeout(90 * time.Second)
	SetDefaultEventuallyPollingInterval(200 * time.Millisecond)
	RunSpecs(t, "End to end")
}

// The binaries are built once, for all of Ginkgo's processes.
var _ = SynchronizedBeforeSuite(BuildBinaries, Prepare)

var _ = BeforeEach(BeginSpec)

var _ = JustAfterEach(func() { Shared.PrintLogsOnFailure() })

var _ = ReportAfterSuite("SOUK_NO_SKIP", func(suite Report) {
	if os.Getenv("SOUK_NO_SKIP") != "" {
		Expect(suite.SpecReports.CountWithState(types.SpecStateSkipped|types.SpecStatePending)).To(BeZero(), "specs were skipped")
	}
})

// Ginkgo's summary names failures without their messages, and a long log is often kept only in part.
var _ = ReportAfterSuite("why specs failed", func(suite Report) {
	for _, spec := range suite.SpecReports.WithState(types.SpecStateFailureStates) {
		AddReportEntry(spec.Failure.Location.String(), fmt.Sprintf("%.1500s", spec.Failure.Message+spec.Failure.ForwardedPanic))
	}
})
