package doctor

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/lease"
)

// VirtualWorkspace is one of Souk's.
type VirtualWorkspace struct {
	Binary string
	// Name follows /services/, and Resource a workspace's URL.
	Name, Resource string
	// URL is the value of Flag. If it is empty, the front-proxy is asked.
	URL, Flag string
}

// leaders returns the accounts that an object lets elect a leader, each of which has its binary's name.
func leaders(obj *unstructured.Unstructured) (names []string) {
	var binding rbacv1.RoleBinding
	if obj.GetKind() == "RoleBinding" && runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &binding) == nil && binding.RoleRef.Name == "leader-election" {
		for _, subject := range binding.Subjects {
			names = append(names, subject.Name)
		}
	}
	return names
}

// checkController takes the level for one that has never held a lease.
func (v *check) checkController(ctx context.Context, home logicalcluster.Path, binary string, neverRan Level) {
	start := "start " + binary + ", or see its log"
	if url, given := v.Probes[binary]; given {
		if err := v.probe(ctx, url); err != nil {
			v.Found(Failure, start, "%s is not ready: %v", binary, err)
		} else {
			v.OK("%s is ready", binary)
		}
		return
	}

	seen, err := lease.Read(ctx, kcpclient.InWorkspace(v.platform.Config, home), binary)
	renewed := false
	if err == nil {
		renewed, err = seen.Changes(ctx, lease.Turn)
	}
	switch {
	case apierrors.IsNotFound(err):
		v.Found(neverRan, "start it; if it runs with --leader-elect=false, pass --probe "+binary+"=URL", "%s has never been the leader", binary)
	case err != nil:
		v.Found(Failure, "see kcp's log", "the lease of %s cannot be read: %v", binary, err)
	case seen.Holder() == "":
		v.Found(Failure, start, "%s has no leader", binary)
	case !renewed:
		v.Found(Failure, start, "%s has no leader, as %s has not renewed its lease for %s", binary, seen.Holder(), lease.Turn)
	default:
		v.OK("%s is led by %s", binary, seen.Holder())
	}
}

func (v *check) probe(ctx context.Context, base string) error {
	transport, err := kcpclient.TransportBeside(v.platform.Config, base)
	if err != nil {
		return err
	}
	defer transport.CloseIdleConnections()
	return await.Probe(ctx, &http.Client{Transport: transport}, strings.TrimRight(base, "/")+"/readyz", callTimeout)
}

// checkVirtualWorkspace lists in the platform workspace, as a client would.
func (v *check) checkVirtualWorkspace(ctx context.Context, service VirtualWorkspace) {
	base, _ := kcpclient.SplitHost(v.platform.Config.Host)
	url := strings.TrimRight(cmp.Or(service.URL, base+"/services/"+service.Name), "/")
	c, err := discovery.NewDiscoveryClientForConfig(kcpclient.At(v.platform.Config, url, v.Platform))
	if err == nil {
		err = c.RESTClient().Get().AbsPath(service.Resource).Param("limit", "1").MaxRetries(2).Do(ctx).Error()
	}
	switch {
	case err == nil:
		v.OK("%s answers at %s", service.Binary, url)
	case service.URL == "" && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)):
		v.Found(Warning, "map that path in the front-proxy, or pass "+service.Flag, "%s was not found at %s", service.Binary, url)
	default:
		v.Found(Failure, "start "+service.Binary+", or see its log and its /readyz", "%s does not serve at %s: %v", service.Binary, url, err)
	}
}
