package localstack

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	"golang.org/x/sync/errgroup"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	rbacapply "k8s.io/client-go/applyconfigurations/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/config"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/ui/authors"
)

// The workspace types that the core brings.
var (
	TenantType   = tenancyv1alpha1.WorkspaceTypeReference{Path: install.DefaultPlatform, Name: "tenant"}
	ProviderType = tenancyv1alpha1.WorkspaceTypeReference{Path: install.DefaultPlatform, Name: "provider"}
)

var (
	sampleProviders = []string{"certificates", "databases", "queues"}
	// sampleEntries is how many of them are published from the start.
	sampleEntries = 2

	sampleTenants = []struct {
		path  logicalcluster.Path
		admin string
	}{{Acme, AcmeAdmin}, {Globex, GlobexAdmin}, {AcmeWeb, AcmeAdmin}}
)

func (s *Stack) loadSamples(ctx context.Context, root *install.Workspace) error {
	s.opts.Progress("Loading the samples")
	group, groupCtx := errgroup.WithContext(ctx)
	for _, name := range sampleProviders {
		group.Go(func() error { return loadProvider(groupCtx, root, name) })
	}
	group.Go(func() error {
		for _, tenant := range sampleTenants {
			if _, err := EnsureOwned(groupCtx, root, tenant.path, TenantType, tenant.admin); err != nil {
				return err
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}

	for _, tenant := range sampleTenants {
		for _, base := range []string{s.KCPURL(), s.MarketplaceURL()} {
			if err := s.awaitList(ctx, base, tenant.admin, tenant.path, &marketplace.MarketplaceEntryList{}, sampleEntries); err != nil {
				return err
			}
		}
	}
	return nil
}

func loadProvider(ctx context.Context, root *install.Workspace, name string) error {
	ws, err := EnsureOwned(ctx, root, paths.ProvidersRoot.Join(name), ProviderType, ProviderAdmin)
	if err != nil {
		return err
	}
	return applySample(ctx, ws, "providers/"+name)
}

// applySample takes pairs of a placeholder and its value.
func applySample(ctx context.Context, ws *install.Workspace, name string, placeholders ...string) error {
	data, err := config.Files.ReadFile("samples/" + name + ".yaml")
	if err != nil {
		return err
	}
	objects, err := install.Decode([]byte(strings.NewReplacer(placeholders...).Replace(string(data))))
	if err != nil {
		return fmt.Errorf("sample %s: %w", name, err)
	}
	return ws.ApplyAll(ctx, objects...)
}

// EnsureOwned makes sure that a workspace exists, and that a user is its admin.
func EnsureOwned(ctx context.Context, root *install.Workspace, path logicalcluster.Path, kind tenancyv1alpha1.WorkspaceTypeReference, user string) (*install.Workspace, error) {
	ws, err := root.Ensure(ctx, path, kind)
	if err != nil {
		return nil, err
	}
	binding := rbacapply.ClusterRoleBinding(user).
		WithRoleRef(rbacapply.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("ClusterRole").WithName("cluster-admin")).
		WithSubjects(rbacapply.Subject().WithAPIGroup(rbacv1.GroupName).WithKind(rbacv1.UserKind).WithName(user))
	if err := ws.Apply(ctx, binding, client.FieldOwner("souk-up"), client.ForceOwnership); err != nil {
		return nil, fmt.Errorf("make %s admin of %s: %w", user, path, err)
	}
	return ws, nil
}

// awaitList waits until a user gets at least so many objects from the API at base.
func (s *Stack) awaitList(ctx context.Context, base, user string, path logicalcluster.Path, list client.ObjectList, count int) error {
	cfg := kcpclient.At(s.Config(user, path), base, path)
	c, err := authors.Scheme.NewClient(cfg)
	if err != nil {
		return err
	}
	return await.Until(ctx, "the samples at "+cfg.Host, func(ctx context.Context) error {
		if err := c.List(ctx, list); err != nil {
			return err
		}
		if got := meta.LenList(list); got < count {
			return fmt.Errorf("there are %d of %d", got, count)
		}
		return nil
	})
}

// writeStory puts the samples that users apply themselves into the stack's directory, for those who have no clone.
func (s *Stack) writeStory(context.Context) error {
	if err := os.MkdirAll(s.Path("storage"), 0o700); err != nil {
		return err
	}
	for _, name := range []string{"storage/crd.yaml", "storage/offering.yaml", "bucket.yaml", "offering.yaml", "queue.yaml"} {
		data, err := config.Files.ReadFile("samples/" + name)
		if err := cmp.Or(err, writeFile(s.Path(name), data)); err != nil {
			return err
		}
	}
	return nil
}
