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

	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
	"github.com/souk-project/souk/web"
)

// newClone returns a folder that looks like a clone after "make build", with a space in its path.
func newClone() string {
	dir := filepath.Join(GinkgoT().TempDir(), "my clone")
	Expect(os.Mkdir(dir, 0o700)).To(Succeed())
	Expect(os.Symlink(BinDir, filepath.Join(dir, "bin"))).To(Succeed())
	Expect(os.Symlink(Must(filepath.Abs(filepath.Join(Repository, "config"))), filepath.Join(dir, "config"))).To(Succeed())
	return dir
}

var _ = Describe("souk up", Label("release"), func() {
	var dir string
	BeforeEach(func() { dir = newClone() })
	up := func(args ...string) *exec.Cmd {
		cmd := Command("souk", append([]string{"up"}, args...)...)
		cmd.Path, cmd.Dir = filepath.Join(dir, "bin", "souk"), dir
		return cmd
	}
	ready := func(args ...string) *gexec.Session {
		session := Start(up(args...))
		Eventually(session, "6m").Should(gbytes.Say("Souk is ready"))
		return session
	}
	script := func(text string) *exec.Cmd {
		cmd := up()
		cmd.Path, cmd.Args = Must(exec.LookPath("bash")), []string{"bash", "-euc", text}
		return cmd
	}
	shell := func(text string) Result { return Run(script(text)) }
	value := func(key string) string { return shell(`source .souk/env; printf %s "$` + key + `"`).Out }

	It("runs the README's story from a release's archive, stops without a trace, and keeps its state", OwnPlatform, Long, func() {
		dist, platform := GinkgoT().TempDir(), runtime.GOOS+"/"+runtime.GOARCH
		Expect(Run(Make("dist", "PLATFORMS="+platform, "DIST="+dist, "GZIP_LEVEL=1"))).To(HaveCode(0))
		RenewContext()
		Expect(shell(fmt.Sprintf("rm bin config; (cd %q; sha256sum --check souk-v1.2.3-checksums.txt); tar --extract --strip-components=1 --file %[1]q/souk-v1.2.3-*.tar.gz; bin/souk --version", dist))).
			To(Printing("souk-core-1.2.3.tgz: OK", "souk-v1.2.3-"+strings.ReplaceAll(platform, "/", "-")+".tar.gz: OK", "version v1.2.3"))
		Expect(loader.LoadFile(filepath.Join(dist, "souk-ui-1.2.3.tgz"))).To(HaveField("Metadata.AppVersion", "v1.2.3"))

		session := ready("--enable=terminal")
		for _, key := range []string{
			"KUBECONFIG", "KCP_URL", "CA_FILE", "ADMIN_TOKEN", "ACME_TOKEN", "GLOBEX_TOKEN",
			"MARKETPLACE_URL", "CONTENT_URL", "VALIDATOR_URL", "PORTAL_URL", "LOOKUP_URL", "TERMINAL_URL",
		} {
			Expect(value(key)).NotTo(BeEmpty(), key)
		}
		way := "are stored copies"
		if _, err := os.Stat(filepath.Join(filepath.Dir(KCPBinary), FrontProxy)); err == nil && strings.Contains(shell("source .souk/env; kubectl api-versions").Out, "apis.kcp.io/v1alpha2") {
			way = "are routed to the virtual workspace"
		}
		Expect(shell("source .souk/env; bin/souk doctor")).To(Printing(way, "0 failures"))
		Expect(Run(up())).To(FailWith("another stack is running"))
		if _, err := web.Portal(); err != nil {
			Eventually(session).Should(gbytes.Say("Node.js"))
		} else {
			Eventually(session).Should(gbytes.Say(`acme-admin +` + value("PORTAL_URL") + `/sign-in#\w+\n +globex-admin`))
			code := regexp.MustCompile(`sign-in#(\w+)`).FindSubmatch(session.Out.Contents())[1]
			Expect(Post(http.DefaultClient, value("PORTAL_URL"), "/auth/link", fmt.Sprintf(`{"code":%q}`, code)).Body).To(ContainSubstring("root:orgs:acme"))
			Expect(shell("source .souk/env; bin/souk modules disable ui")).To(FailWith("portal"))
		}

		story := regexp.MustCompile("(?s)```sh\n(source .souk/env.*?)```").FindStringSubmatch(ReadFile(filepath.Join(Repository, "README.md")))[1]
		Expect(shell(story)).To(SatisfyAll(
			Printing("Buckets", "How much the bucket may hold.", "Installed storage.example.com", "photos condition met"), HaveField("Out", MatchRegexp(`eu +True +photos(?s).*secret/photos +Opaque +2 `)),
		))

		printed := regexp.MustCompile(`(?m)^  (source|kubectl|.* (publish|explain)) .*$`).FindAllString(string(session.Out.Contents()), -1)
		Expect(shell("cd /; " + strings.Join(printed, "\n"))).To(Printing("storage.example.com is up to date", "sizeGiB", "photos unchanged"))

		By("having the sample controller leave a tenant's own Secret alone, and kcp delete the one that it made")
		Expect(shell(`source .souk/env; k() { kubectl --context acme "$@"; }
			k create secret generic taken --from-literal key=mine; sed s/photos/taken/ config/samples/bucket.yaml | k apply -f -
			k wait --for=condition=Ready=false bucket/taken; k get secret taken -o jsonpath='{.data}'
			k delete bucket photos; k wait --for=delete secret/photos --timeout=90s`)).To(Printing(`{"key":"bWluZQ=="}`))

		By("publishing an export that was made by hand")
		Expect(shell(`source .souk/env; kubectl --context provider apply -f .souk/offering.yaml; kubectl --context provider wait --for=condition=Ready offering/queues
			bin/souk --context acme marketplace install queues.example.com --yes; kubectl --context acme apply -f .souk/queue.yaml`)).To(Printing("Message queues", "orders created"))

		Eventually(func() Result {
			return shell(`source .souk/env; kubectl --context acme --server "$CONTENT_URL/clusters/root:orgs:acme" get cc`)
		}).Should(Printing("main-home", "queues-main"))

		By("opening a terminal that is still in use when the stack stops")
		Expect(shell("source .souk/env; bin/souk --context acme marketplace install terminal.platform-mesh.io --yes")).To(Printing("Installed"))
		inUse := Start(script(`source .souk/env; exec bin/souk --context acme terminal < <(echo 'kubectl get queues; setsid sleep 600 & echo "job=$!"; wait')`))
		Eventually(inUse).Should(gbytes.Say(`orders(?s).*job=\d+\r`))
		job := LastNumber(inUse.Out, "job")

		kcpURL, token := value("KCP_URL"), value("ACME_TOKEN")
		etcd := portOf(value("MARKETPLACE_URL")) - 2
		ports := []int{portOf(kcpURL), etcd, portOf(value("MARKETPLACE_URL")), portOf(value("CONTENT_URL")), portOf(value("VALIDATOR_URL")), portOf(value("TERMINAL_URL"))}
		Expect(listening(ports)).To(Equal(ports))
		Eventually(session.Interrupt()).Should(gexec.Exit(0))
		Expect(filepath.Join(dir, ".souk", "env")).NotTo(BeAnExistingFile())
		Expect(listening(ports)).To(BeEmpty())
		Expect(Alive(job)()).To(BeFalse())

		By("starting again, without the UI module")
		session = ready("--api-only")
		Expect(listening(ports)).To(Equal(ports[:3]))
		Expect([]string{value("KCP_URL"), value("ACME_TOKEN"), value("PORTAL_URL")}).To(Equal([]string{kcpURL, token, ""}))
		Expect(shell("source .souk/env; kubectl --context acme get queues; bin/souk --context acme marketplace list --installed")).To(Printing("orders", "queues.example.com"))
		Eventually(func() Result { return shell("source .souk/env; bin/souk --context acme marketplace list") }).
			Should(SatisfyAll(Printing("queues.example.com", "apibinding/terminal.platform-mesh.io", "(no longer offered)"), Not(HaveField("Out", ContainSubstring("platform-mesh.io-souk-")))))

		By("killing it")
		session.Kill()
		env := filepath.Join(dir, ".souk", "env")
		Eventually(env).ShouldNot(BeAnExistingFile())
		Eventually(listening).WithArguments(ports).Should(BeEmpty())

		By("starting again while another program has one of its ports")
		taken := Must(new(net.ListenConfig).Listen(Ctx, "tcp", "127.0.0.1:"+strconv.Itoa(etcd)))
		defer taken.Close()
		RenewContext()
		ready("--api-only")
		Expect(value("KCP_URL")).NotTo(Equal(kcpURL))
		Expect(shell("source .souk/env; bin/souk doctor; bin/souk --context acme marketplace list --installed")).To(Printing("0 failures", "queues.example.com"))
	})

	It("says what is wrong before it starts anything", func() {
		Expect(Run(up("--kcp-binary=/no/such/kcp"))).To(FailWith("--kcp-binary"))
		Expect(Run(up("--enable=teleport"))).To(FailWith("--enable", "teleport"))
		Expect(Run(up("--runtime-kubeconfig=/no/such/file"))).To(FailWith("--runtime-kubeconfig"))
		Expect(Run(up("--kcp-binary=" + filepath.Join(BinDir, "kubectl")))).To(FailWith("kcp.log", "unknown"))
		Expect(ReadFile(filepath.Join(dir, ".souk", localstack.TokensFile))).
			To(SatisfyAll(ContainSubstring(","+localstack.Admin+","), Not(ContainSubstring(Shared.Root.Config.BearerToken))), "each stack has tokens of its own")
	})
})

func portOf(address string) int { return Must(strconv.Atoi(Must(url.Parse(address)).Port())) }

// listening returns those of the loopback ports that accept a connection.
func listening(ports []int) []int {
	var open []int
	for _, port := range ports {
		if conn, err := new(net.Dialer).DialContext(Ctx, "tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			Expect(conn.Close()).To(Succeed())
			open = append(open, port)
		}
	}
	return open
}
