package agent

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"
	"unicode/utf8"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

// cut splits text at random, also inside characters.
func cut(rng *rand.Rand, text string, longest int) [][]byte {
	var pieces [][]byte
	for rest := []byte(text); len(rest) > 0; {
		n := min(len(rest), 1+rng.IntN(longest))
		pieces, rest = append(pieces, rest[:n]), rest[n:]
	}
	return pieces
}

func TestNoTokenIsTypedHoweverInputIsCut(t *testing.T) {
	const input = "FIRST\nls ___update_tok\rec__update_token__ SECOND\nho __update_token__ THIRD\r\n__update_token__ FOURTH\rdone_"
	for seed := range uint64(500) {
		rng := rand.New(rand.NewPCG(seed, 0))
		s := newTokenFilter()
		var line []byte
		var tokens []string
		for _, frame := range cut(rng, input, 1+rng.IntN(len(input))) {
			keys, found, err := s.sift(frame)
			if err != nil || bytes.ContainsAny(keys, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") {
				t.Fatalf("seed %d: typed %q, error %v", seed, keys, err)
			}
			tokens = append(tokens, found...)
			for _, key := range keys {
				line = append(line, key)
				if key == erase {
					line = line[:len(line)-2]
				}
			}
		}
		if want := "ls ___update_tok\recho done_"; string(line) != want || !slices.Equal(tokens, []string{"FIRST", "SECOND", "THIRD", "FOURTH"}) {
			t.Fatalf("seed %d: typed %q, and found %q", seed, line, tokens)
		}
	}
	if _, _, err := newTokenFilter().sift(make([]byte, maxTokenSize+1)); err == nil {
		t.Error("a token without an end was accepted")
	}
}

func drain(t *testing.T, r *reader) string {
	var all strings.Builder
	for {
		frame, err := r.next()
		if err != nil {
			return all.String()
		}
		r.sent(frame)
		all.Write(frame)
		if !utf8.Valid(frame) || len(frame) > maxFrame {
			t.Errorf("a frame of %d bytes splits a character", len(frame))
		}
	}
}

func TestFramesHoldWholeCharactersAndLoseNothing(t *testing.T) {
	text := strings.Repeat("aé€🙂", 60_000)
	for seed := range uint64(10) {
		o := newOutput()
		r := o.attach(t.Context(), protocol.Position{})
		go func() {
			for _, piece := range cut(rand.New(rand.NewPCG(seed, 0)), text, 7<<(seed*2)) {
				_, _ = o.Write(piece)
			}
			o.close(io.EOF)
		}()
		if got := drain(t, r); got != text {
			t.Fatalf("seed %d: got %d of %d bytes", seed, len(got), len(text))
		}
	}
}

func TestAPausedReaderHoldsTheShellUpAndAnAbsentOneDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOutput()
		ctx, leave := context.WithCancel(t.Context())
		r := o.attach(ctx, protocol.Position{})
		r.pause(true)
		written, read := make(chan struct{}), make(chan error, 1)
		go func() {
			for range 3 {
				_, _ = o.Write([]byte(strings.Repeat("€", backlog/3+1)))
			}
			_, _ = o.Write([]byte("end"))
			close(written)
		}()
		go func() {
			_, err := r.next()
			read <- err
		}()
		synctest.Wait()
		select {
		case <-written:
			t.Fatal("the shell was not held up")
		case err := <-read:
			t.Fatalf("the read ended during the pause: %v", err)
		default:
		}

		leave()
		<-written
		if err := <-read; !errors.Is(err, context.Canceled) {
			t.Error("the reader that left was not woken")
		}
		o.close(io.EOF)
		if got := drain(t, o.attach(t.Context(), protocol.Position{})); !strings.HasSuffix(got, "€end") || len(got) > backlog || len(got) < backlog-utf8.UTFMax {
			t.Errorf("the next reader got %d bytes", len(got))
		}
	})
}

func TestAFrameThatWasNotSentWaitsForTheNextConnection(t *testing.T) {
	o := newOutput()
	_, _ = o.Write([]byte("missed"))
	o.close(io.EOF)
	ctx, drop := context.WithCancel(t.Context())
	frame, err := o.attach(ctx, protocol.Position{}).next()
	drop()
	if got := drain(t, o.attach(t.Context(), protocol.Position{})); err != nil || string(frame) != "missed" || got != "missed" {
		t.Errorf("the first connection took %q with error %v, and the second %q", frame, err, got)
	}
}

func TestAClientThatResumesGetsWhatWasLostOnItsWay(t *testing.T) {
	for lost, whole := range map[int]bool{10: true, backlog + history - 100: true, backlog + history + 100: false} {
		o := newOutput()
		ctx, drop := context.WithCancel(t.Context())
		first := o.attach(ctx, protocol.Position{})
		_, _ = o.Write([]byte("seen;sent;"))
		frame, _ := first.next()
		first.sent(frame)
		drop()
		_, _ = o.Write([]byte(strings.Repeat("x", lost)))
		o.update(func() { o.reader = nil })
		_, _ = o.Write([]byte("end"))
		o.close(io.EOF)

		second := o.attach(t.Context(), protocol.Position{Shell: first.from.Shell, Offset: int64(len("seen;"))})
		got := drain(t, second)
		if strings.HasPrefix(got, "sent;x") != whole || int(second.from.Offset)+len(got) != len("seen;sent;end")+lost {
			t.Errorf("after %d bytes: it starts at %d with %.10q, and has %d", lost, second.from.Offset, got, len(got))
		}
	}
}

func TestTheEarlierLimitEndsATerminal(t *testing.T) {
	active := time.Unix(1000, 0)
	for name, tc := range map[string]struct {
		settings protocol.Settings
		want     time.Time
	}{
		"no limits":      {protocol.Settings{}, time.Time{}},
		"idle only":      {protocol.Settings{IdleTimeout: 5 * time.Second}, time.Unix(1005, 0)},
		"deadline only":  {protocol.Settings{Deadline: time.Unix(2000, 0)}, time.Unix(2000, 0)},
		"idle first":     {protocol.Settings{IdleTimeout: 5 * time.Second, Deadline: time.Unix(2000, 0)}, time.Unix(1005, 0)},
		"deadline first": {protocol.Settings{IdleTimeout: time.Hour, Deadline: time.Unix(2000, 0)}, time.Unix(2000, 0)},
	} {
		if got, _ := tc.settings.End(active); !got.Equal(tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}

func TestAShellBearsBriefFailuresOnly(t *testing.T) {
	// Each letter is a check, 5 s after the last: passed, refused or unanswered. The shell ends at a capital.
	for _, checks := range []string{"prrrR", "prrrprrrp", "p" + strings.Repeat("u", 24) + "U", "puuuuuuuuurrp", "pruuR"} {
		now := time.Unix(1000, 0)
		l := lease{granted: now}
		for i, check := range checks {
			now = now.Add(5 * time.Second)
			if got := l.over(map[rune]error{'r': errNoAccess, 'u': errUnreachable}[unicode.ToLower(check)], now); got != unicode.IsUpper(check) {
				t.Errorf("%s, check %d: over = %v", checks, i, got)
			}
		}
	}
}

func TestInputThatNobodyReadsIsBounded(t *testing.T) {
	s := &shell{input: make(chan []byte, inputFrames)}
	if full, over := s.typeIn(make([]byte, inputBytes)), s.typeIn([]byte("x")); full != nil || over == nil {
		t.Errorf("got %v at the limit, and %v over it", full, over)
	}
}

func TestSettingsSurviveKubernetesExpansion(t *testing.T) {
	creator := terminal.Identity{Username: "$(HOME) $$"}
	value, err := protocol.Settings{Creator: creator, Server: "https://kcp.example.com"}.Encode()
	decoded, decodeErr := protocol.DecodeSettings(value)
	if err != nil || decodeErr != nil || strings.Contains(value, "$") || decoded.Creator != creator {
		t.Errorf("%s gave %v, with the errors %v and %v", value, decoded.Creator, err, decodeErr)
	}
}
