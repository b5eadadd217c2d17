// Package token issues and checks the lookup service's tokens.
//
// A token is a JWT whose key comes from the platform's signing key, and from its client's UID and password.
// So any replica can check it, and it is void once either of the two is another.
//
// A login therefore writes nothing. Only a logout or a change of password stores an object.
package token

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// MaxLifetime is the longest that a token can last.
const MaxLifetime = 24 * time.Hour

// ErrBad is the one answer for a token that is forged, over, or revoked.
var ErrBad = errors.New("the token is not valid; log in again")

// Credential is a client with one password.
type Credential struct {
	Client string
	key    []byte
}

// NewCredential mixes in the UID, so that a client that is made anew under an old name inherits no token.
func NewCredential(signingKey []byte, client, uid, password string) Credential {
	mac := hmac.New(sha256.New, signingKey)
	fmt.Fprintf(mac, "%q %q", uid, password)
	return Credential{client, mac.Sum(nil)}
}

// Equal takes the same time for any two.
func (c Credential) Equal(other Credential) bool { return hmac.Equal(c.key, other.key) }

// ID tells nothing of the password to someone without the signing key.
func (c Credential) ID() string {
	sum := sha256.Sum256(c.key)
	return hex.EncodeToString(sum[:16])
}

// Claims are a token's content.
type Claims struct {
	jwt.Claims
	// Issued is finer than the standard claim, to tell a token from a revocation in the same second.
	Issued time.Time `json:"issued"`
}

// Issue returns a new token, and what it says.
func Issue(c Credential, now time.Time, lifetime time.Duration) (string, Claims, error) {
	claims := Claims{jwt.Claims{ID: strings.ToLower(rand.Text()), Subject: c.Client, Expiry: jwt.NewNumericDate(now.Add(lifetime))}, now.UTC()}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.HS256, Key: c.key}, nil)
	if err != nil {
		return "", claims, err
	}
	text, err := jwt.Signed(signer).Claims(claims).Serialize()
	return text, claims, err
}

// Verify checks a token against the present credential of the client that it names. It does not know of revocations.
func Verify(text string, now time.Time, credentialOf func(client string) (Credential, bool)) (Claims, Credential, error) {
	var claims Claims
	parsed, err := jwt.ParseSigned(text, []jose.SignatureAlgorithm{jose.HS256})
	if err != nil || parsed.UnsafeClaimsWithoutVerification(&claims) != nil {
		return Claims{}, Credential{}, ErrBad
	}
	c, known := credentialOf(claims.Subject)
	if !known || parsed.Claims(c.key, &claims) != nil || !now.Before(claims.Expiry.Time()) {
		return Claims{}, Credential{}, ErrBad
	}
	return claims, c, nil
}
