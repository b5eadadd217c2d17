package e2e_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	. "github.com/souk-project/souk/test/framework"
)

var (
	consoleBlock = regexp.MustCompile("(?ms)^```console\n(.*?)^```")
	// A step is a line after "$ ", any after "> " that continue it, and its output.
	tutorialStep = regexp.MustCompile(`(?m)^\$ (.*\n(?:> .*\n)*)((?:[^$].*\n)*)`)
	// varying matches hashes, logical clusters, ports and ages.
	varying = regexp.MustCompile(`(?m)[0-9a-f]{10,16}\b|^[0-9a-z]{16} |:\d{5}/|\b(\d+[ms])+\b`)
	// reading matches the commands that change nothing. A reader is slower than the controllers, so the spec may repeat these until they have caught up.
	reading = regexp.MustCompile(` (get|list|search|show|requests|consumers|why)\b[^)]*$`)
)

// asShown returns an output without what differs from run to run, such as the widths of columns.
func asShown(output string) string {
	var lines strings.Builder
	for line := range strings.Lines(varying.ReplaceAllString(output, "_")) {
		lines.WriteString(strings.Join(strings.Fields(line), " ") + "\n")
	}
	return lines.String()
}

var _ = Describe("The tutorials", Label("release"), OwnPlatform, Ordered, Long, func() {
	var dir string
	inClone := func(cmd *exec.Cmd) *exec.Cmd {
		cmd.Dir = dir
		return cmd
	}
	BeforeAll(func() {
		dir = newClone()
		Eventually(Start(inClone(Command("souk", "up"))), "6m").Should(gbytes.Say("Souk is ready"))
	})

	DescribeTable("give the output that they show", func(file string) {
		bash := inClone(Command("souk"))
		bash.Path, bash.Args = Must(exec.LookPath("bash")), []string{"bash", "-o", "pipefail"}
		keys := Must(bash.StdinPipe())
		shell := Start(bash)
		// run returns a command's output, with a last line that says whether it has failed.
		run := func(command string) string {
			start, end := len(shell.Out.Contents()), rand.Text()
			Must(io.WriteString(keys, fmt.Sprintf("{ %s} 2>&1 && echo passed || echo failed; echo %s\n", command, end)))
			Eventually(shell.Out, "5m").Should(gbytes.Say(end + "\n"))
			return asShown(strings.TrimSuffix(string(shell.Out.Contents()[start:]), end+"\n"))
		}

		steps := 0
		for _, block := range consoleBlock.FindAllStringSubmatch(ReadFile(filepath.Join(Repository, "docs", "tutorials", file)), -1) {
			for _, step := range tutorialStep.FindAllStringSubmatch(block[1], -1) {
				steps++
				command, verdict := strings.ReplaceAll(step[1], "\n> ", "\n"), "passed\n"
				if strings.Contains(step[2], "Error: ") {
					verdict = "failed\n"
				}
				shown := MatchRegexp(`\A` + strings.ReplaceAll(regexp.QuoteMeta(asShown(step[2])+verdict), `\.\.\.`+"\n", `(.*\n)*`) + `\z`)
				if reading.MatchString(command) {
					Eventually(run).WithArguments(command).Should(shown, command)
				} else {
					Expect(run(command)).To(shown, command)
				}
			}
		}
		Expect(steps).To(BeNumerically(">", 8))
	}, Entry("for providers", "provider.md"), Entry("for tenants", "tenant.md"), Entry("for operators", "operator.md"))
})
