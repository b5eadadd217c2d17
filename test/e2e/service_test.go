package e2e_test

import (
	"context"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/localstack"
)

// traces is an OTLP collector that keeps what it gets as text.
type traces struct {
	collector.UnimplementedTraceServiceServer
	*gbytes.Buffer
}

func (t traces) Export(_ context.Context, req *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	_, err := t.Write([]byte(req.String()))
	return &collector.ExportTraceServiceResponse{}, err
}

var _ = DescribeTableSubtree("The binary", Label("core"), func(name, export, check, path string) {
	It("has --help and --version, and names a bad flag", func() {
		Expect(run(command(name, "--help"))).To(printing("--kubeconfig"))
		Expect(run(command(name, "--version"))).To(printing(name + " version"))
		Expect(run(command(name))).To(failWith("--kubeconfig", "souk install"))
		Expect(run(command(name, "--log-level=loud"))).To(failWith("--log-level", "one of debug"))
	})

	It("is healthy but not ready while it cannot fill its caches", func() {
		r := launchReplica(name, "--"+export+"-endpoint-slice=missing")
		Eventually(get(http.DefaultClient, r.healthURL+"/healthz")).Should(haveCode(http.StatusOK))
		Expect(get(http.DefaultClient, r.healthURL+"/readyz/"+check)()).To(SatisfyAll(
			haveCode(http.StatusInternalServerError), HaveField("Body", ContainSubstring("APIExportEndpointSlice missing"))))
		if acme := stack.enter(localstack.Acme, localstack.AcmeAdmin); r.url != "" {
			Eventually(get(acme.http(), acme.servedBy(r.url).Host+path)).Should(beRetryable("filling its caches"))
		}
	})

	It("logs JSON without tokens, sends traces, and stops cleanly", func() {
		listener, server, received := listen(), grpc.NewServer(), traces{Buffer: gbytes.NewBuffer()}
		collector.RegisterTraceServiceServer(server, received)
		go func() { _ = server.Serve(listener) }()
		DeferCleanup(server.Stop)

		r := startReplica(name, "--log-level=debug", "--log-format=json", "--tracing-ratio=1", "--tracing-endpoint="+listener.Addr().String())
		acme := stack.enter(localstack.Acme, localstack.AcmeAdmin)
		if r.url != "" {
			stream(acme.http(), acme.servedBy(r.url).Host+path+"?watch=true")
		}
		Expect(get(http.DefaultClient, r.metricsURL)()).To(HaveField("Body", SatisfyAll(ContainSubstring("souk_export_workspaces"), Not(ContainSubstring(acme.cluster.String())))))
		Eventually(r.Terminate()).Should(gexec.Exit(0))
		Expect(received.Buffer).To(gbytes.Say(name))

		own := must(clientcmd.BuildConfigFromFlags("", install.KubeconfigPath(stack.KubeconfigDir(), name)))
		logs := string(r.Err.Contents())
		Expect(logs + string(received.Contents())).NotTo(SatisfyAny(ContainSubstring(own.BearerToken), ContainSubstring(acme.Config.BearerToken)))
		Expect(logs).To(ContainSubstring("Following a shard"))
		for line := range strings.Lines(logs) {
			Expect(decode[map[string]any](line)).To(SatisfyAll(HaveKey("msg"), HaveKey("level")))
		}
	})
},
	Entry(controller, controller, "tenant", "catalog", ""),
	Entry(virtualWorkspace, virtualWorkspace, "tenant", "catalog", entriesPath),
	Entry(contentController, contentController, "ui", "content", ""),
	Entry(contentWorkspace, contentWorkspace, "ui", "content", contentPath),
	Entry(terminalController, terminalController, "terminal", "terminals", ""),
)
