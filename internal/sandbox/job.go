// Package sandbox runs each of Helm's jobs in a process of its own, under limits.
//
// Nothing can stop a Go template that loops or allocates without end, nor bound what Helm
// makes of a server's answers. A process can be killed, and it holds only its own job's credentials.
package sandbox

import (
	"github.com/souk-project/souk/internal/guard"
	"github.com/souk-project/souk/internal/helm"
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

// response is what it writes.
type response struct {
	Deployed helm.Deployed
	Error    string
	// Archive is the chart, if it was downloaded.
	Archive []byte
}
