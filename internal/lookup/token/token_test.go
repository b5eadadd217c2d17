package token_test

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/souk-project/souk/internal/lookup/token"
)

func TestVerify(t *testing.T) {
	key, now := []byte("the platform's"), time.Unix(1e9, 0)
	own := token.NewCredential(key, "shop", "uid", "password")
	text, _, err := token.Issue(own, now, time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	parts, encode := strings.Split(text, "."), func(json string) string { return base64.RawURLEncoding.EncodeToString([]byte(json)) }
	for name, c := range map[string]struct {
		text       string
		credential token.Credential
		after      time.Duration
		valid      bool
	}{
		"as issued":           {text, own, time.Hour - time.Second, true},
		"at its end":          {text, own, time.Hour, false},
		"another password":    {text, token.NewCredential(key, "shop", "uid", "another"), 0, false},
		"a new client":        {text, token.NewCredential(key, "shop", "new", "password"), 0, false},
		"another platform":    {text, token.NewCredential([]byte("another"), "shop", "uid", "password"), 0, false},
		"no client":           {text, token.Credential{}, 0, false},
		"with a longer life":  {parts[0] + "." + encode(`{"sub":"shop","exp":9999999999}`) + "." + parts[2], own, 0, false},
		"without a signature": {encode(`{"alg":"none"}`) + "." + parts[1] + ".", own, 0, false},
		"empty":               {"", own, 0, false},
	} {
		claims, _, err := token.Verify(c.text, now.Add(c.after), func(client string) (token.Credential, bool) { return c.credential, client == c.credential.Client })
		if (err == nil) != c.valid || c.valid && (claims.Subject != "shop" || !claims.Issued.Equal(now)) {
			t.Errorf("%s: %+v, %v", name, claims, err)
		}
	}
}
