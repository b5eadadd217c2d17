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

// say prints a line whose arguments may hold a stranger's text.
func say(w io.Writer, format string, args ...any) {
	for i, arg := range args {
		if _, isNumber := arg.(int); !isNumber {
			args[i] = line(fmt.Sprint(arg))
		}
	}
	_, _ = fmt.Fprintf(w, format+"\n", args...)
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// confirm asks a question, and returns nil only for a yes.
func confirm(cmd *cobra.Command, question string) error {
	cmd.PrintErr(question + " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		answers <- answer
	}()
	select {
	case <-cmd.Context().Done():
		cmd.PrintErrln()
	case answer := <-answers:
		if answer == "" {
			cmd.PrintErrln()
			return errors.New("no answer came, so nothing was changed; in a script, pass --yes")
		}
		if word := strings.ToLower(strings.TrimSpace(answer)); word == "y" || word == "yes" {
			return nil
		}
	}
	return errors.New("cancelled; nothing was changed")
}
