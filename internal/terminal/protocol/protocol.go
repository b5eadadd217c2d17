// Package protocol holds what a terminal's agent, clients, controller and installer share.
//
// A client opens with a Hello, and then sends its token as a line of Input.
// Every later frame is binary, and starts with a command.
package protocol

import (
	"strings"

	"github.com/coder/websocket"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// Kinds are those of the terminal API.
var Kinds = kcpclient.Group{Version: terminal.GroupVersion, AddToScheme: terminal.AddToScheme, ClusterScoped: []string{"Terminal"}}

// Scheme has those kinds, and the core's.
var Scheme = kcpclient.Core.With(Kinds)

// Subprotocol is the one that a client must ask for.
const Subprotocol = "tty"

// The commands of a client, and those of the agent.
const (
	Input  = '0'
	Resize = '1'
	Pause  = '2'
	Resume = '3'
	// End stops the agent, for a creator who may not delete the Terminal.
	End = '4'

	Output = '0'
	// StartsAt has the Position of the output that follows. Only a client whose Hello has Resume gets it.
	StartsAt = '1'
)

// UpdateToken is a command in the input, followed by a new token and a newline.
const UpdateToken = "__update_token__ " //nolint:gosec // It is no token.

// The codes with which the agent closes. Each comes with a reason for the user.
const (
	// CloseEnded says that the shell or the terminal has ended.
	CloseEnded = websocket.StatusNormalClosure
	// CloseRefused says that the user is not the creator, or has lost access.
	CloseRefused = websocket.StatusPolicyViolation
	// CloseUnavailable says that it may work later.
	CloseUnavailable = websocket.StatusTryAgainLater
	// CloseReplaced says that another connection has taken over the shell.
	CloseReplaced websocket.StatusCode = 4000
)

// Size is the argument of Resize.
type Size struct {
	Columns uint16 `json:"columns"`
	Rows    uint16 `json:"rows"`
}

// Hello is the first frame, which has no command.
type Hello struct {
	AuthToken string `json:"AuthToken"`
	Size
	// Resume is how far the client has got. The first time, it is empty.
	Resume *Position `json:"resume,omitempty"`
}

// Position is a place in one shell's output.
type Position struct {
	Shell  string `json:"shell"`
	Offset int64  `json:"offset"`
}

// PathPrefix is the path under which a session's agent is reached.
func PathPrefix(sessionID string) string { return "/terminals/" + sessionID }

// kcp says in these extras which workspace vouches for a user. Someone whom a
// workspace's admin impersonates has only the second.
const (
	clusterExtra = "authentication.kcp.io/cluster-name"
	scopesExtra  = "authentication.kcp.io/scopes"
)

// IdentityOf keeps what tells one user from another.
func IdentityOf(user authenticationv1.UserInfo) terminal.Identity {
	clusters := sets.New(user.Extra[clusterExtra]...)
	for _, scope := range user.Extra[scopesExtra] {
		clusters.Insert(strings.TrimPrefix(scope, "cluster:"))
	}
	return terminal.Identity{Username: user.Username, UID: user.UID, Cluster: strings.Join(sets.List(clusters), ",")}
}

// SameUser reports whether two identities are one user's. A missing UID is
// no difference, as not every way into kcp passes it on.
func SameUser(a, b terminal.Identity) bool {
	return a.Username != "" && a.Username == b.Username && a.Cluster == b.Cluster && (a.UID == b.UID || a.UID == "" || b.UID == "")
}
