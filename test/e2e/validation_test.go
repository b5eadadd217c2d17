package e2e_test

import (
	"encoding/json"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
)

func postValidate(body string) response {
	GinkgoHelper()
	return must(send(http.DefaultClient, must(http.NewRequestWithContext(ctx, http.MethodPost, stack.ValidatorURL()+"/validate", strings.NewReader(body)))))
}

type verdict struct {
	ParsedConfiguration        string
	ValidationErrors, Warnings []struct{ Message string }
}

func validate(contentType, content string) verdict {
	GinkgoHelper()
	answer := postValidate(string(must(json.Marshal(map[string]string{"contentType": contentType, "contentConfiguration": content}))))
	Expect(answer).To(haveCode(http.StatusOK))
	return decode[verdict](answer.Body)
}

var _ = Describe("The validation server", Label("ui"), func() {
	It("returns a valid document as JSON, without rewriting it", func() {
		Expect(validate("YAML", "name: test\nluigiConfigFragment: {data: {nodes: [{urlSuffix: /a, lable: no}]}}")).To(SatisfyAll(
			HaveField("ParsedConfiguration", withNodes(`{"urlSuffix":"/a","lable":"no"}`)),
			HaveField("ValidationErrors", BeEmpty()), HaveField("Warnings", ConsistOf(HaveField("Message", ContainSubstring(`"label"`)))),
		))
	})

	DescribeTable("answers 200 with errors for a bad document",
		func(contentType, content, want string) {
			Expect(validate(contentType, content)).To(SatisfyAll(
				HaveField("ParsedConfiguration", ""), HaveField("ValidationErrors", ConsistOf(HaveField("Message", ContainSubstring(want))))))
		},
		Entry("of the wrong shape", "json", withNodes("1"), "line 1, column 56: luigiConfigFragment.data.nodes[0]: must be an object"),
		Entry("that is empty", "json", "", "empty"),
		Entry("of an unknown type", "xml", page("A"), "contentType: must be json or yaml"),
		Entry("that is too large", "json", page(strings.Repeat("<", ui.MaxContentSize)), "512 KiB"),
	)

	It("answers 400 for a malformed request", func() {
		for _, body := range []string{"", "{", "null", "[]", "{}{}", `{"extra":1}`, `{"contentType":"json","contentConfiguration":{}}`} {
			Expect(postValidate(body)).To(SatisfyAll(haveCode(http.StatusBadRequest), HaveField("Body", ContainSubstring("contentConfiguration"))), body)
		}
	})

	It("has probes, metrics and the schema on its port, and CORS only with --is-local", func() {
		validate("json", page("A"))
		for path, want := range map[string]string{"/healthz": "OK", "/readyz": "OK", "/metrics": "souk_validate_requests_total", "/schema.json": ui.LuigiSchema} {
			Expect(get(http.DefaultClient, stack.ValidatorURL()+path)()).To(SatisfyAll(
				HaveField("Body", ContainSubstring(want)), HaveField("Header", Not(HaveKey("Access-Control-Allow-Origin")))))
		}
		port := freePort()
		local := start(command(contentController, "server", "--bind-address=127.0.0.1", "--server-port="+port, "--is-local"))
		Eventually(request(http.DefaultClient, http.MethodOptions, "http://127.0.0.1:"+port+"/validate")).Should(HaveField("Header", HaveKey("Access-Control-Allow-Origin")))
		Eventually(local.Terminate()).Should(gexec.Exit(0))
	})
})

var _ = Describe("souk validate", Label("ui"), func() {
	It("prints every file's problems, and fails only for errors", func() {
		warned, wrong := writeTemp([]byte(withNodes(`{"lable":"A"}`))), writeTemp([]byte(withNodes("\n  1")))
		Expect(run(command("souk", "validate", warned))).To(printing(warned + ":1:57: warning: luigiConfigFragment.data.nodes[0].lable: unknown key"))
		Expect(run(command("souk", "validate", "missing.yaml", wrong, warned))).To(SatisfyAll(failWith("2 errors and 1 warning"), HaveField("Out",
			HavePrefix("missing.yaml: no such file or directory\n"+wrong+":2:3: luigiConfigFragment.data.nodes[0]: must be an object, not a number\n"+warned))))

		piped := command("souk", "validate", "-")
		piped.Stdin = strings.NewReader(readFile(repository + "/config/samples/content/queues.yaml"))
		Expect(run(piped)).To(Equal(result{Err: "0 errors and 0 warnings in 2 documents\n"}))
		Expect(run(command("souk", "validate"))).To(failWith("FILE"))
		Expect(run(command("souk", "validate", "--print-schema")).Out).To(Equal(ui.LuigiSchema))
	})
})
