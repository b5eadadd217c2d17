package terminal

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/types"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

// Runtime is a place where agents run. Its methods are called concurrently.
type Runtime interface {
	// Ensure starts a workload, or repairs it, and says how it is doing. It may
	// return a state with an error, after which it is called again.
	Ensure(context.Context, Workload) (State, error)
	// Sweep removes every workload whose name is not wanted.
	Sweep(ctx context.Context, wanted func(name string) bool) error
}

// Host is what a runtime gets when it is made.
type Host struct {
	// KCPURL is where agents reach kcp.
	KCPURL string
	// Labels go on a workload's objects, so that they can be cleared when the module is switched off.
	Labels map[string]string
	// InPlace says that the controller has only the rights of Platform Mesh's, which has none on NetworkPolicies.
	InPlace bool
	// Changed is to be called when something happens to a workload. It does not block.
	Changed func(name string)
}

// Workload is one Terminal's agent.
type Workload struct {
	// Name is a DNS label, and unique across workspaces and time.
	Name      string
	SessionID string
	Settings  protocol.Settings
	// AllowOnline lets it reach public addresses, where the runtime can hold it back at all.
	AllowOnline bool
}

// State is how a workload is doing.
type State struct {
	Phase           terminal.Phase
	Reason, Message string
	// Ended says that the agent has stopped by itself, as its time was up or its user has closed it.
	Ended bool
	// Recheck is when the state changes by the clock alone, if it does.
	Recheck time.Time
}

// Ready is the state of a workload that takes connections.
var Ready = State{Phase: terminal.PhaseReady, Reason: terminal.ReasonComplete, Message: "Its creator can connect."}

// Starting returns the state of a workload that is not Ready yet.
func Starting(message string) State {
	return State{Phase: terminal.PhaseCreating, Reason: terminal.ReasonStarting, Message: message}
}

// Failed returns the state of a workload that someone must see to.
func Failed(reason, message string) State {
	return State{Phase: terminal.PhaseFailed, Reason: reason, Message: message}
}

var shortCluster = regexp.MustCompile(`^[a-z0-9]{1,16}$`)

// workloadName has nothing of the Terminal's own name, which may be long, and is not unique.
func workloadName(cluster logicalcluster.Name, uid types.UID) string {
	return "terminal-" + clusterPart(cluster) + "-" + string(uid)
}

// clusterPartOf takes a workload's name apart again.
func clusterPartOf(name string) string {
	part, _, _ := strings.Cut(strings.TrimPrefix(name, "terminal-"), "-")
	return part
}

func clusterPart(cluster logicalcluster.Name) string {
	part := cluster.String()
	if !shortCluster.MatchString(part) {
		sum := sha256.Sum256([]byte(part))
		part = hex.EncodeToString(sum[:8])
	}
	return part
}
