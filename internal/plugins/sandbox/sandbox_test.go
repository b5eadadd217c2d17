package sandbox

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

func TestRedact(t *testing.T) {
	for _, c := range []struct{ message, secret, want string }{
		{"nothing here", "", "nothing here"},
		{`Invalid value: "s3cr3t-value": no`, "s3cr3t-value", `Invalid value: "[hidden]": no`},
		{"the pin 42 is wrong", "42", "the pin [hidden] is wrong"},
		{"got S3CR3T-V...", "s3cr3t-value", "got [hidden]..."},
		{"at: second line!", "first\nsecond line", "at: [hidden]!"},
		{"in ÄÖÜ, bytes [195 164 195 182 195 188]", "äöü", "in [hidden], bytes [[hidden]]"},
	} {
		if got := Redact(c.message, []string{c.secret}); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
	if got := Redact(strings.Repeat("é", 100_000), nil); len(got) != maxError {
		t.Errorf("a long message keeps %d bytes", len(got))
	}
}

func TestRedactLeavesNoCommonEncoding(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(3, 4)), []rune("abcXYZ019 \n\"\\/+&<é世")
	for range 2000 {
		letters := make([]rune, 12+random.IntN(40))
		for i := range letters {
			letters[i] = alphabet[random.IntN(len(alphabet))]
		}
		secret := string(letters)
		within := base64.StdEncoding.EncodeToString([]byte("user:"[:random.IntN(6)] + secret))
		for _, form := range []string{secret, strconv.Quote(secret), url.QueryEscape(secret), fmt.Sprintf("%x", secret), within} {
			got := Redact("begin|"+form+"|end", []string{"unrelated", secret})
			middle := form[len(form)/2 : len(form)/2+fragment-1]
			if !strings.HasPrefix(got, "begin|") || !strings.HasSuffix(got, "|end") || strings.Contains(got, middle) {
				t.Fatalf("%q as %q gives %q", secret, form, got)
			}
		}
	}
}

func TestFormerTexts(t *testing.T) {
	current := texts(map[string]any{"a": "kept-value"})
	if got := formerTexts(map[string]any{"a": "kept-value", "b": []any{map[string]any{"c": "old-token"}, "on", 1}}, current); fmt.Sprint(got) != "[old-token]" {
		t.Errorf("got %v", got)
	}
}

func TestCacheDropsWhatWasUsedLeastRecently(t *testing.T) {
	c := newCache(10)
	a, b, d := cacheKey{tenant: "a"}, cacheKey{tenant: "b"}, cacheKey{tenant: "d"}
	for _, key := range []cacheKey{a, a, b} {
		c.add(key, make([]byte, 4))
	}
	c.get(a)
	c.add(d, make([]byte, 4))
	if c.get(a) == nil || c.get(b) != nil || c.get(d) == nil || c.size != 8 {
		t.Errorf("it holds %d bytes, or the wrong archives", c.size)
	}
}
