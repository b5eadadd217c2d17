package framework

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestATiedProgramEndsWithItsKilledParent(t *testing.T) {
	g := NewWithT(t)
	shell, err := exec.LookPath("sh")
	g.Expect(err).NotTo(HaveOccurred())
	script, err := Tied(t.TempDir(), shell)
	g.Expect(err).NotTo(HaveOccurred())

	// The program holds the pipe open for as long as it lives.
	output, input, err := os.Pipe()
	g.Expect(err).NotTo(HaveOccurred())
	parent := exec.CommandContext(t.Context(), shell, "-c", `"$0" -c 'echo running; exec tail -f /dev/null' & wait`, script)
	parent.Stdout = input
	g.Expect(errors.Join(parent.Start(), input.Close(), output.SetReadDeadline(time.Now().Add(time.Minute)))).To(Succeed())
	lines := bufio.NewReader(output)
	g.Expect(lines.ReadString('\n')).To(Equal("running\n"))

	g.Expect(parent.Process.Kill()).To(Succeed())
	g.Expect(parent.Wait()).To(MatchError(ContainSubstring("killed")))
	g.Expect(io.ReadAll(lines)).To(BeEmpty())
}
