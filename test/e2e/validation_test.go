package e2e_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/document"
	"github.com/souk-project/souk/internal/ui/validator"
	. "github.com/souk-project/souk/test/framework"
)

func postValidate(body string) Response {
	GinkgoHelper()
	server := httptest.NewServer(new(validator.Server).Handler())
	defer server.Close()
	return Post(server.Client(), server.URL, "/validate", body)
}

type verdict struct {
	ParsedConfiguration        string
	ValidationErrors, Warnings []struct{ Message string }
}

func validate(contentType, content string) verdict {
	GinkgoHelper()
	answer := postValidate(string(Must(json.Marshal(map[string]string{"contentType": contentType, "contentConfiguration": content}))))
	Expect(answer).To(HaveCode(http.StatusOK))
	return Decode[verdict](answer.Body)
}

var _ = Describe("The validation server", Label("ui"), OwnPlatform, func() {
	It("returns a valid document as JSON, without rewriting it", func() {
		Expect(validate("YAML", "name: test\nluigiConfigFragment: {data: {nodes: [{urlSuffix: /a, lable: no}]}}")).To(SatisfyAll(
			HaveField("ParsedConfiguration", WithNodes(`{"urlSuffix":"/a","lable":"no"}`)),
			HaveField("ValidationErrors", BeEmpty()), HaveField("Warnings", ConsistOf(HaveField("Message", ContainSubstring(`"label"`)))),
		))
	})

	DescribeTable("answers 200 with errors for a bad document",
		func(contentType, content, want string) {
			Expect(validate(contentType, content)).To(SatisfyAll(
				HaveField("ParsedConfiguration", ""), HaveField("ValidationErrors", ConsistOf(HaveField("Message", ContainSubstring(want))))))
		},
		Entry("of the wrong shape", "json", WithNodes("1"), "line 1, column 56: luigiConfigFragment.data.nodes[0]: must be an object"),
		Entry("that is empty", "json", "", "empty"),
		Entry("of an unknown type", "xml", Page("A"), "contentType: must be json or yaml"),
		Entry("that is too large", "json", Page(strings.Repeat("<", ui.MaxContentSize)), "512 KiB"),
	)

	It("answers 400 for a malformed request", func() {
		for _, body := range []string{"", "{", "null", "[]", "{}{}", `{"extra":1}`, `{"contentType":"json","contentConfiguration":{}}`} {
			Expect(postValidate(body)).To(SatisfyAll(HaveCode(http.StatusBadRequest), HaveField("Body", ContainSubstring("contentConfiguration"))), body)
		}
	})

	It("has probes, metrics and the schema on its port, and CORS only with --is-local", func() {
		serve := func(args ...string) (*gexec.Session, string) {
			port := FreePort()
			session := Start(Command(ContentController, append([]string{"server", "--bind-address=127.0.0.1", "--server-port=" + port}, args...)...))
			Eventually(Get(http.DefaultClient, "http://127.0.0.1:"+port+"/readyz")).Should(HaveCode(http.StatusOK))
			return session, "http://127.0.0.1:" + port
		}
		_, url := serve()
		Expect(Post(http.DefaultClient, url, "/validate", `{"contentType": "json", "contentConfiguration": "{}"}`)).To(HaveCode(http.StatusOK))
		for path, want := range map[string]string{"/healthz": "OK", "/readyz": "OK", "/metrics": "souk_validate_requests_total", "/schema.json": ui.LuigiSchema} {
			Expect(Get(http.DefaultClient, url+path)()).To(SatisfyAll(
				HaveField("Body", ContainSubstring(want)), HaveField("Header", Not(HaveKey("Access-Control-Allow-Origin")))))
		}
		local, url := serve("--is-local")
		Eventually(Request(http.DefaultClient, http.MethodOptions, url+"/validate")).Should(HaveField("Header", HaveKey("Access-Control-Allow-Origin")))
		Eventually(local.Terminate()).Should(gexec.Exit(0))
	})
})

var _ = Describe("souk validate", Label("ui"), OwnPlatform, func() {
	It("prints every file's problems, and fails only for errors", func() {
		warned, wrong := WriteTemp([]byte(WithNodes(`{"lable":"A"}`))), WriteTemp([]byte(WithNodes("\n  1")))
		Expect(Run(Command("souk", "validate", warned))).To(Printing(warned + ":1:57: warning: luigiConfigFragment.data.nodes[0].lable: unknown key"))
		Expect(Run(Command("souk", "validate", "missing.yaml", wrong, warned))).To(SatisfyAll(FailWith("2 errors and 1 warning"), HaveField("Out",
			HavePrefix("missing.yaml: no such file or directory\n"+wrong+":2:3: luigiConfigFragment.data.nodes[0]: must be an object, not a number\n"+warned))))

		piped := Command("souk", "validate", "-")
		piped.Stdin = strings.NewReader(ReadFile(Repository + "/config/samples/content/queues.yaml"))
		Expect(Run(piped)).To(Equal(Result{Err: "0 errors and 0 warnings in 2 documents\n"}))
		Expect(Run(Command("souk", "validate"))).To(FailWith("FILE"))
		Expect(Run(Command("souk", "validate", "--print-schema")).Out).To(Equal(ui.LuigiSchema))
	})
})

// hungryInputs are documents of a size, each of which takes a parser far more than that.
func hungryInputs(size int) map[string]string {
	fill := func(start, item, end string) string {
		return start + strings.Repeat(item, max(0, size-len(start)-len(end))/len(item)) + end
	}
	nodes := `{"name":"a","luigiConfigFragment":{"data":{"nodes":[`
	aliases := "a: &a [x, x, x, x, x, x, x, x, x]\n"
	for level := 'b'; level < 'm'; level++ {
		aliases += fmt.Sprintf("%c: &%[1]c [%s]\n", level, strings.Repeat(fmt.Sprintf("*%c, ", level-1), 9))
	}
	// The most that is let through to the library, beside the longest text.
	most := func(item string) string {
		return "[" + strings.Repeat(item, document.MaxMarks-100) + "]"
	}
	manifest := "apiVersion: ui.platform-mesh.io/v1alpha1\nkind: ContentConfiguration\nspec:\n inlineConfiguration:\n  contentType: yaml\n  content: "
	return map[string]string{
		"aliases.yaml":  aliases,
		"dense.yaml":    fill("a: [", "1,", "1]"),
		"dense.json":    fill(nodes, "1,", "1]}}}"),
		"unknown.json":  fill(nodes, `{"a":1},`, "{}]}}}"),
		"pairs.yaml":    fill("a: "+most("'':,")+"\nb: ", "x", ""),
		"comments.yaml": fill("", "- 1 #\n---\n", ""),
		"anchors.yaml":  fill("", "---\n&a"+" [[], [], [], [], [], [], [], [], []]\n", ""),
		"escapes.yaml":  fill("name: a\nluigiConfigFragment: {data: {}}\n---\nluigiConfigFragment: {data: {}}\nname: \"", `\0`, `"`),
		"text.json":     fill(`{"kind":"ContentConfiguration","spec":{"inlineConfiguration":{"contentType":"json","content":"`, "x", `"}}}`),
		"inline.yaml":   fill("", manifest+"'"+strings.Repeat("x", 100)+"'\n---\n", ""),
		"nested.yaml":   fill("a: &a "+most("'':,")+"\n"+manifest+`"`+strings.ReplaceAll(most("'':,"), ",", `\x2c`)+"\"\nb: ", "x", ""),
		"number.yaml":   fill("a: 0x", "f", ""),
	}
}

var _ = Describe("Validation", Label("ui"), OwnPlatform, func() {
	const limitMiB = 200

	// capped has the kernel refuse the process more than some writable memory, so that a fault ends it, and not the machine.
	capped := func(binary string, args ...string) *exec.Cmd {
		cmd := Command(binary, args...)
		cmd.Args = append([]string{"sh", "-c", `ulimit -d 1048576; exec "$@"`, "sh"}, cmd.Args...)
		cmd.Path = Must(exec.LookPath("sh"))
		return cmd
	}

	It("of any file takes little memory", func() {
		inputs := hungryInputs(validator.MaxFileSize)
		for _, name := range slices.Sorted(maps.Keys(inputs)) {
			file := filepath.Join(GinkgoT().TempDir(), name)
			Expect(os.WriteFile(file, []byte(inputs[name]), 0o600)).To(Succeed())
			// The second file keeps the process there to be looked at.
			cmd, more := capped("souk", "validate", file, "-"), gbytes.NewBuffer()
			cmd.Stderr = more
			stdin := Must(cmd.StdinPipe())
			Expect(cmd.Start()).To(Succeed())
			_, err := stdin.Write(make([]byte, 1<<20))
			Expect(err).NotTo(HaveOccurred(), "%s: %.500s", name, more.Contents())
			peak := PeakMiB(cmd.Process)
			Expect(stdin.Close()).To(Succeed())
			Expect(cmd.Wait()).To(MatchError("exit status 1"))
			Expect(more).NotTo(gbytes.Say(`^Error: 1 error `), "%s has an error of its own", name)
			AddReportEntry(name, fmt.Sprintf("%.0f MiB", peak), ReportEntryVisibilityFailureOrVerbose)
			Expect(peak).To(BeNumerically("<", limitMiB), name)
		}
	})

	It("of many requests at once takes little memory", func() {
		port := FreePort()
		server := Start(capped(ContentController, "server", "--bind-address=127.0.0.1", "--server-port="+port))
		url := "http://127.0.0.1:" + port
		Eventually(Get(http.DefaultClient, url+"/readyz")).Should(HaveCode(http.StatusOK))
		var requests sync.WaitGroup
		for name, content := range hungryInputs(ui.MaxContentSize) {
			body := string(Must(json.Marshal(map[string]string{"contentType": filepath.Ext(name)[1:], "contentConfiguration": content})))
			for _, padding := range []int{0, 0, 2 << 20} {
				requests.Go(func() {
					defer GinkgoRecover()
					Expect(Post(http.DefaultClient, url, "/validate", body+strings.Repeat(" ", padding)).Code).To(Equal(http.StatusOK), name)
				})
			}
		}
		requests.Wait()
		AddReportEntry("peak", fmt.Sprintf("%.0f MiB", PeakMiB(server.Command.Process)), ReportEntryVisibilityFailureOrVerbose)
		Expect(PeakMiB(server.Command.Process)).To(BeNumerically("<", limitMiB))
	})
})
