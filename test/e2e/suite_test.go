// Package e2e_test runs the built binaries against a real kcp, each under its own service account.
package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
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

// Ginkgo's summary names failures without their messages, and often only the end of a long log is kept. So make prints this file last.
var _ = ReportAfterSuite("why specs failed", func(suite Report) {
	var lines []byte
	for _, spec := range suite.SpecReports.WithState(types.SpecStateFailureStates) {
		if failure := spec.Failure; spec.LeafNodeType != types.NodeTypeReportAfterSuite {
			words := strings.Fields(failure.Message + " " + failure.ForwardedPanic)
			lines = fmt.Appendf(lines, "%s: %.400s\n", filepath.Base(failure.Location.String()), strings.Join(words, " "))
		}
	}
	Expect(os.MkdirAll(ToolsDir(), 0o750)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(ToolsDir(), "failures"), lines, 0o600)).To(Succeed())
})
