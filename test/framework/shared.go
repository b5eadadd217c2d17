package framework

import (
	"os"
	"slices"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/souk-project/souk/internal/localstack"
)

// OwnPlatform marks the specs that start a platform of their own, or need none. They do not get the shared one.
// They run before the others, because even an idle shared platform takes a tenth of a core.
var OwnPlatform = []any{Label(ownPlatformLabel), SpecPriority(1)}

// Long follows OwnPlatform on a container that takes minutes. Those start first, so that no process is left to run one alone.
const Long = SpecPriority(2)

const ownPlatformLabel = "own-platform"

var (
	// Shared is shared by the specs of one process, each of which works in workspaces of its own.
	Shared *Platform
	// SSO is an issuer that its kcp trusts.
	SSO *Issuer

	startShared func() *Platform
)

// prepareShared ties the shared platform's folder and its end to the suite, as it is started within the first spec that needs it.
func prepareShared() {
	opts := StackOptions()
	SSO = NewIssuer()
	opts.Enable, opts.KCPArgs = []string{"terminal"}, SSO.kcpFlags()
	stop := func() {}
	DeferCleanup(func() { stop() })
	startShared = sync.OnceValue(func() *Platform {
		started := Must(localstack.Start(Ctx, opts))
		stop, Shared = started.Stop, newPlatform(started)
		// Only its own specs have the portal, so that the others are the same with and without Node.js.
		Expect(Operator().Modules("disable", localstack.Portal)).To(Printing("The module is off"))
		AddReportEntry("kcp", Must(os.Readlink(KCPBinary+".real"))+" serves apis.kcp.io/"+string(Shared.Root.Version))
		RenewContext()
		return Shared
	})
}

// BeginSpec gives a spec its context, and the shared platform unless it has ownPlatform.
func BeginSpec() {
	RenewContext()
	Shared = nil
	if !slices.Contains(CurrentSpecReport().Labels(), ownPlatformLabel) {
		Shared = startShared()
	}
}
