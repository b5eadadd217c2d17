package e2e_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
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
