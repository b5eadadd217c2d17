package agent

import (
	"encoding/base64"
	"testing"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
)

func TestWhoCountsAsTheCreator(t *testing.T) {
	jwt := func(subject string) string {
		return "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"sub":"`+subject+`"}`)) + ".c2ln"
	}
	type visit struct {
		user, token string
		admitted    bool
	}
	for name, c := range map[string]struct {
		bySubject bool
		visits    []visit
	}{
		"a recorded creator goes by name alone": {false, []visit{{"oidc:ann", jwt("1234"), false}, {"1234", "opaque", true}}},
		"an owner goes by subject":              {true, []visit{{"oidc:bob", jwt("5678"), false}, {"oidc:bob", "a.b.c", false}, {"oidc:ann", jwt("1234"), true}}},
		"an owner without a JWT goes by name":   {true, []visit{{"other", "opaque", false}, {"1234", "opaque", true}}},
		"another issuer cannot take over":       {true, []visit{{"oidc:ann", jwt("1234"), true}, {"rogue:ann", jwt("1234"), false}, {"oidc:ann", jwt("1234"), true}}},
	} {
		creator := &creator{identity: terminal.Identity{Username: "1234"}, bySubject: c.bySubject}
		for i, v := range c.visits {
			if got := creator.is(terminal.Identity{Username: v.user}, v.token); got != v.admitted {
				t.Errorf("%s: visit %d: admitted is %v", name, i, got)
			}
		}
	}
}
