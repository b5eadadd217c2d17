package agent

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"sync"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

// creator is the one user who may connect.
type creator struct {
	mu       sync.Mutex
	identity terminal.Identity
	// bySubject lasts until they first do. From then on, the same subject from another issuer is someone else.
	bySubject bool
}

// is takes a token that kcp has accepted, and who kcp says that it is.
func (c *creator) is(user terminal.Identity, token string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bySubject && (c.identity.Username == user.Username || c.identity.Username == subjectOf(token)) {
		c.identity, c.bySubject = user, false
	}
	return !c.bySubject && protocol.SameUser(c.identity, user)
}

// subjectOf returns nothing for a token that is no JWT. It checks no signature, as kcp has.
func subjectOf(token string) string {
	var claims struct{ Sub string }
	if parts := strings.Split(token, "."); len(parts) == 3 {
		if payload, err := base64.RawURLEncoding.DecodeString(parts[1]); err == nil && json.Unmarshal(payload, &claims) == nil {
			return claims.Sub
		}
	}
	return ""
}
