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
	. "github.com/souk-project/souk/test/framework"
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
		Expect(Run(Command(name, "--help"))).To(Printing("--kubeconfig"))
		Expect(Run(Command(name, "--version"))).To(Printing(name + " version"))
		Expect(Run(Command(name))).To(FailWith("--kubeconfig", "souk install"))
		Expect(Run(Command(name, "--log-level=loud"))).To(FailWith("--log-level", "one of debug"))
	})

	It("is healthy but not ready while it cannot fill its caches", func() {
		r := LaunchReplica(name, "--"+export+"-endpoint-slice=missing")
		Eventually(Get(http.DefaultClient, r.HealthURL+"/healthz")).Should(HaveCode(http.StatusOK))
		Expect(Get(http.DefaultClient, r.HealthURL+"/readyz/"+check)()).To(SatisfyAll(
			HaveCode(http.StatusInternalServerError), HaveField("Body", ContainSubstring("APIExportEndpointSlice missing"))))
		if acme := Shared.Enter(localstack.Acme, localstack.AcmeAdmin); r.URL != "" {
			Eventually(Get(acme.HTTP(), acme.ServedBy(r.URL).Host+path)).Should(BeRetryable("filling its caches"))
		}
	})

	It("logs JSON without tokens, sends traces, and stops cleanly", func() {
		listener, server, received := Listen(), grpc.NewServer(), traces{Buffer: gbytes.NewBuffer()}
		collector.RegisterTraceServiceServer(server, received)
		go func() { _ = server.Serve(listener) }()
		DeferCleanup(server.Stop)

		r := StartReplica(name, "--log-level=debug", "--log-format=json", "--tracing-ratio=1", "--tracing-endpoint="+listener.Addr().String())
		acme := Shared.Enter(localstack.Acme, localstack.AcmeAdmin)
		if r.URL != "" {
			stream(acme.HTTP(), acme.ServedBy(r.URL).Host+path+"?watch=true")
		}
		Expect(Get(http.DefaultClient, r.MetricsURL)()).To(HaveField("Body", SatisfyAll(ContainSubstring("souk_export_workspaces"), Not(ContainSubstring(acme.Cluster.String())))))
		Eventually(r.Terminate()).Should(gexec.Exit(0))
		Expect(received.Buffer).To(gbytes.Say(name))

		own := Must(clientcmd.BuildConfigFromFlags("", install.KubeconfigPath(Shared.KubeconfigDir(), name)))
		logs := string(r.Err.Contents())
		Expect(logs + string(received.Contents())).NotTo(SatisfyAny(ContainSubstring(own.BearerToken), ContainSubstring(acme.Config.BearerToken)))
		Expect(logs).To(ContainSubstring("Following a shard"))
		for line := range strings.Lines(logs) {
			Expect(Decode[map[string]any](line)).To(SatisfyAll(HaveKey("msg"), HaveKey("level")))
		}
	})
},
	Entry(Controller, Controller, "tenant", "catalog", ""),
	Entry(VirtualWorkspace, VirtualWorkspace, "tenant", "catalog", EntriesPath),
	Entry(ContentController, ContentController, "ui", "content", ""),
	Entry(ContentWorkspace, ContentWorkspace, "ui", "content", ContentPath),
	Entry(TerminalController, TerminalController, "terminal", "terminals", ""),
)
