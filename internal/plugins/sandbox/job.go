// Package sandbox runs each of Helm's jobs in a process of its own, under limits.
//
// Nothing can stop a Go template that loops or allocates without end, nor bound what Helm
// makes of a server's answers. A process can be killed, and it holds only its own job's credentials.
package sandbox

import (
	"k8s.io/client-go/rest"

	"github.com/souk-project/souk/internal/kit/guard"
	"github.com/souk-project/souk/internal/kit/helm"
	"github.com/souk-project/souk/internal/kit/kubeconfig"
)

// Action is what to do with a release.
type Action string

// Ensure also does what Repair does.
const (
	Ensure    Action = "ensure"
	Repair    Action = "repair"
	Uninstall Action = "uninstall"
)

// Job is the work on one release.
type Job struct {
	Action  Action
	Release helm.Release
	// Secrets are the texts among the release's values that no error may show.
	Secrets []string
	// Credentials and CA are for the chart's repository.
	Credentials helm.Credentials
	CA          []byte

	Kubeconfig []byte
	Context    string
	// Tenant is the workspace that has chosen the cluster and the chart, which are then not trusted. It is empty if the operator has.
	Tenant string
	// Networks are those that a tenant's choice may lead into, besides public addresses.
	Networks guard.Networks
}

// request is what the process reads.
type request struct {
	Job
	// Archive is the chart, if it was cached.
	Archive []byte
}

// response is what it writes. Those before the last have only a stage.
type response struct {
	// Stage is what to blame, and what to do, if the process is stopped from here on.
	Stage *stage `json:",omitempty"`

	Deployed helm.Deployed
	Error    string
	// Archive is the chart, if it was downloaded.
	Archive []byte
}

type stage struct{ Work, Advice string }

var (
	fetching  = stage{"fetching the chart, with its repository's index,", "use a repository with a smaller index, or an OCI registry"}
	rendering = stage{"rendering and applying the chart", "make the chart simpler"}
	checking  = stage{"checking the release's objects", "give the release fewer or smaller objects"}
)

// Config returns the way to the job's cluster.
func (j Job) Config() (*rest.Config, error) {
	config, err := kubeconfig.Parse(j.Kubeconfig, j.Context)
	if err != nil {
		return nil, err
	}
	config.Timeout, config.QPS, config.WarningHandler = callTimeout, -1, rest.NoWarnings{}
	if j.Tenant != "" {
		j.Networks.Confine(config, callTimeout)
	}
	return config, nil
}
