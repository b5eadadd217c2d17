package localstack

import (
	"context"
	"fmt"
	"net/http"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/provider"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// The sample controller, and the export that it serves once that is published.
const (
	SampleProvider = "sample-provider"
	sampleExport   = "storage.example.com"
)

// startSampleProvider runs the controller as its provider would, with what "souk provider kubeconfig" gives.
func (s *Stack) startSampleProvider(ctx context.Context) error {
	// The samples are the user's to delete.
	if exists, err := kcpclient.Exists(ctx, s.Config(Admin, Root), Queues); !exists {
		return err
	}
	s.opts.Progress("Starting " + SampleProvider)
	binary, err := s.findOwnBinary(SampleProvider)
	if err != nil {
		return err
	}
	c, err := provider.Connect(s.Config(Admin, Queues))
	if err != nil {
		return err
	}
	kubeconfig, err := c.ControllerKubeconfig(ctx, sampleExport, "")
	if err != nil {
		return fmt.Errorf("make the credentials of %s: %w", SampleProvider, err)
	}
	path := install.KubeconfigPath(s.KubeconfigDir(), SampleProvider)
	if err := writeFile(path, kubeconfig); err != nil {
		return err
	}
	return s.add(&Process{
		Name: SampleProvider, binary: binary, client: &http.Client{}, HealthURL: "http://" + s.address(portSampleHealth),
		Args: []string{"--kubeconfig=" + path, "--leader-elect=false", "--health-probe-bind-address=" + s.address(portSampleHealth)},
	}).Start(ctx)
}
