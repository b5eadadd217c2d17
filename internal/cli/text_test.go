package cli

import (
	"strings"
	"testing"
)

func TestStrangersTextStaysText(t *testing.T) {
	for in, want := range map[string]string{
		"Größe 数据 🙂":                     "Größe 数据 🙂",
		"100%s":                          "100%s",
		"two\r\nlines\tand a tab":        "two lines and a tab",
		"\x1b[2Jclear\a":                 `\x1b[2Jclear\a`,
		"eight-bit \u009b2J":             `eight-bit \u009b2J`,
		"\u202egnp.exe":                  `\u202egnp.exe`,
		"broken \xff":                    "broken \ufffd",
		"\x1b]8;;http://example.com\x07": `\x1b]8;;http://example.com\a`,
	} {
		var got strings.Builder
		say(&got, "%s", in)
		if got.String() != want+"\n" {
			t.Errorf("%q: got %q, want %q", in, got.String(), want)
		}
	}
}

func TestClipCountsCharacters(t *testing.T) {
	for in, want := range map[string]string{"äöü": "äöü", "äöüß": "äö…"} {
		if got := clip(in, 3); got != want {
			t.Errorf("%q: got %q, want %q", in, got, want)
		}
	}
}

func TestSayKeepsEachVerbsMeaning(t *testing.T) {
	var got strings.Builder
	say(&got, "%d %.1f %q [%-4s] [%3d]", int64(467), 1.25, "a\nb", "x", 7)
	if want := `467 1.2 "a\nb" [x   ] [  7]` + "\n"; got.String() != want {
		t.Errorf("got %q, want %q", got.String(), want)
	}
}
