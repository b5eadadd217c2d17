package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
)

// line makes a stranger's text safe to print on one line: white space becomes
// single spaces, and what a terminal would act on is spelled out.
func line(text string) string {
	return paragraphs(strings.Join(strings.Fields(text), " "))
}

// paragraphs is like line, but keeps spaces and line breaks.
func paragraphs(text string) string {
	var safe strings.Builder
	for _, r := range strings.NewReplacer("\r\n", "\n", "\t", "  ").Replace(text) {
		if r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// clip cuts text to at most limit characters.
func clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

// say prints a line whose arguments may hold a stranger's text. It passes its own on, so that go vet checks its callers.
func say(w io.Writer, format string, args ...any) {
	for i, arg := range args {
		args[i] = oneLine{arg}
	}
	_, _ = fmt.Fprintln(w, fmt.Sprintf(format, args...))
}

// oneLine formats a value as its verb asks, and then applies line.
type oneLine struct{ value any }

func (o oneLine) Format(f fmt.State, verb rune) {
	text, width := line(fmt.Sprintf(fmt.FormatString(f, verb), o.value)), 0
	width, _ = f.Width()
	if f.Flag('-') {
		width = -width
	}
	_, _ = fmt.Fprintf(f, "%*s", width, text)
}

var (
	errNoAnswer  = errors.New("no answer came, so nothing was changed; in a script, pass --yes")
	errCancelled = errors.New("cancelled; nothing was changed")
)

// confirm asks a question, and returns nil only for a yes.
func confirm(cmd *cobra.Command, question string) error {
	cmd.PrintErr(question + " [y/N] ")
	// The next question reads on where this one stops.
	in, answers := bufio.NewReader(cmd.InOrStdin()), make(chan string, 1)
	cmd.SetIn(in)
	go func() {
		answer, _ := in.ReadString('\n')
		answers <- answer
	}()
	select {
	case <-cmd.Context().Done():
		cmd.PrintErrln()
	case answer := <-answers:
		if answer == "" {
			cmd.PrintErrln()
			return errNoAnswer
		}
		if word := strings.ToLower(strings.TrimSpace(answer)); word == "y" || word == "yes" {
			return nil
		}
	}
	return errCancelled
}
