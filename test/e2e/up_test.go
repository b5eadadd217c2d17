package e2e_test

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/souk-project/souk/web"
)

var _ = Describe("souk up", Label("release"), func() {
	// dir looks like a clone after "make build", with a space in its path.
	var dir string
	BeforeEach(func() {
		dir = filepath.Join(GinkgoT().TempDir(), "my clone")
		Expect(os.Mkdir(dir, 0o700)).To(Succeed())
		Expect(os.Symlink(binDir, filepath.Join(dir, "bin"))).To(Succeed())
		Expect(os.Symlink(must(filepath.Abs(filepath.Join(repository, "config"))), filepath.Join(dir, "config"))).To(Succeed())
	})
	up := func(args ...string) *exec.Cmd {
		cmd := command("souk", append([]string{"up"}, args...)...)
		cmd.Path, cmd.Dir = filepath.Join(dir, "bin", "souk"), dir
		return cmd
	}
	ready := func(args ...string) *gexec.Session {
		session := start(up(args...))
		Eventually(session, "6m").Should(gbytes.Say("Souk is ready"))
		return session
	}
	script := func(text string) *exec.Cmd {
		cmd := up()
		cmd.Path, cmd.Args = must(exec.LookPath("bash")), []string{"bash", "-euc", text}
		return cmd
	}
	shell := func(text string) result { return run(script(text)) }
	value := func(key string) string { return shell(`source .souk/env; printf %s "$` + key + `"`).Out }

	It("runs the README's story from a release's archive, stops without a trace, and keeps its state", func() {
		dist, platform := GinkgoT().TempDir(), runtime.GOOS+"/"+runtime.GOARCH
		// Without -trimpath, it need compile nothing anew.
		build := exec.CommandContext(ctx, "make", "dist", "VERSION=v1.2.3", "PLATFORMS="+platform, "DIST="+dist, "RELEASE_FLAGS=")
		build.Dir = repository
		Expect(run(build)).To(haveCode(0))
		renewContext()
		Expect(shell(fmt.Sprintf("rm bin config; (cd %q; sha256sum --check souk-v1.2.3-checksums.txt); tar --extract --strip-components=1 --file %[1]q/souk-v1.2.3-*.tar.gz; bin/souk --version", dist))).
			To(printing("souk-core-1.2.3.tgz: OK", "souk-v1.2.3-"+strings.ReplaceAll(platform, "/", "-")+".tar.gz: OK", "version v1.2.3"))
		Expect(loader.LoadFile(filepath.Join(dist, "souk-ui-1.2.3.tgz"))).To(HaveField("Metadata.AppVersion", "v1.2.3"))

		session := ready("--enable=terminal")
		for _, key := range []string{
			"KUBECONFIG", "KCP_URL", "CA_FILE", "ADMIN_TOKEN", "ACME_TOKEN", "GLOBEX_TOKEN",
			"MARKETPLACE_URL", "CONTENT_URL", "VALIDATOR_URL", "PORTAL_URL", "LOOKUP_URL", "TERMINAL_URL",
		} {
			Expect(value(key)).NotTo(BeEmpty(), key)
		}
		Expect(value("ADMIN_TOKEN")).NotTo(Equal(stack.root.Config.BearerToken))
		Expect(run(up())).To(failWith("another stack is running"))
		if _, err := web.Portal(); err != nil {
			Eventually(session).Should(gbytes.Say("Node.js"))
		} else {
			Eventually(session).Should(gbytes.Say(`acme-admin +` + value("PORTAL_URL") + `/sign-in#\w+\n +globex-admin`))
			code := regexp.MustCompile(`sign-in#(\w+)`).FindSubmatch(session.Out.Contents())[1]
			Expect(post(http.DefaultClient, value("PORTAL_URL"), "/auth/link", fmt.Sprintf(`{"code":%q}`, code)).Body).To(ContainSubstring("root:orgs:acme"))
			Expect(shell("source .souk/env; bin/souk modules disable ui")).To(failWith("portal"))
		}

		story := regexp.MustCompile("(?s)```sh\n(source .souk/env.*?)```").FindStringSubmatch(readFile(filepath.Join(repository, "README.md")))[1]
		Expect(shell(story)).To(printing("Message queues", "Installed queues.example.com", "queue.queues.example.com/orders created"))

		printed := regexp.MustCompile(`(?m)^  (source|kubectl) .*$`).FindAllString(string(session.Out.Contents()), -1)
		Expect(shell("cd /; " + strings.Join(printed, "\n"))).To(printing("offering.marketplace.platform-mesh.io/queues unchanged", "orders unchanged"))

		Eventually(func() result {
			return shell(`source .souk/env; kubectl --context acme --server "$CONTENT_URL/clusters/root:orgs:acme" get cc`)
		}).Should(printing("main-home", "queues-main"))

		By("opening a terminal that is still in use when the stack stops")
		Expect(shell("source .souk/env; bin/souk --context acme marketplace install terminal.platform-mesh.io --yes")).To(printing("Installed"))
		inUse := start(script(`source .souk/env; exec bin/souk --context acme terminal < <(echo 'kubectl get queues; setsid sleep 600 & echo "job=$!"; wait')`))
		Eventually(inUse).Should(gbytes.Say(`orders(?s).*job=\d+\r`))
		job := lastNumber(inUse.Out, "job")

		kcpURL, token := value("KCP_URL"), value("ACME_TOKEN")
		ports := []int{portOf(kcpURL), portOf(kcpURL) + 1, portOf(value("MARKETPLACE_URL")), portOf(value("CONTENT_URL")), portOf(value("VALIDATOR_URL")), portOf(value("TERMINAL_URL"))}
		Expect(listening(ports)).To(Equal(ports))
		Eventually(session.Interrupt()).Should(gexec.Exit(0))
		Expect(filepath.Join(dir, ".souk", "env")).NotTo(BeAnExistingFile())
		Expect(listening(ports)).To(BeEmpty())
		Expect(alive(job)()).To(BeFalse())

		By("starting again, without the UI module")
		session = ready("--api-only")
		Expect(listening(ports)).To(Equal(ports[:3]))
		Expect([]string{value("KCP_URL"), value("ACME_TOKEN"), value("PORTAL_URL")}).To(Equal([]string{kcpURL, token, ""}))
		Expect(shell("source .souk/env; kubectl --context acme get queues; bin/souk --context acme marketplace list --installed")).To(printing("orders", "queues.example.com"))
		Eventually(func() result { return shell("source .souk/env; bin/souk --context acme marketplace list") }).
			Should(SatisfyAll(printing("queues.example.com", "apibinding/terminal.platform-mesh.io", "(no longer offered)"), Not(HaveField("Out", ContainSubstring("platform-mesh.io-souk-")))))

		By("killing it")
		session.Kill()
		env := filepath.Join(dir, ".souk", "env")
		Eventually(env).ShouldNot(BeAnExistingFile())
		Eventually(listening).WithArguments(ports).Should(BeEmpty())
	})

	It("says what is wrong before it starts anything", func() {
		Expect(run(up("--kcp-binary=/no/such/kcp"))).To(failWith("--kcp-binary"))
		Expect(run(up("--enable=teleport"))).To(failWith("--enable", "teleport"))
		Expect(run(up("--runtime-kubeconfig=/no/such/file"))).To(failWith("--runtime-kubeconfig"))
		Expect(run(up("--kcp-binary=" + filepath.Join(binDir, "kubectl")))).To(failWith("kcp.log", "unknown"))
	})
})

func portOf(address string) int { return must(strconv.Atoi(must(url.Parse(address)).Port())) }

// listening returns those of the loopback ports that accept a connection.
func listening(ports []int) []int {
	var open []int
	for _, port := range ports {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			Expect(conn.Close()).To(Succeed())
			open = append(open, port)
		}
	}
	return open
}
