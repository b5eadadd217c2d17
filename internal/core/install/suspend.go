package install

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/service"
)

// suspensionsOf returns the Suspensions that name a workspace.
func (p *Platform) suspensionsOf(ctx context.Context, workspace string) (own, others []lookup.Suspension, _ error) {
	var list lookup.SuspensionList
	if err := p.List(ctx, &list, client.InNamespace(lookup.Namespace)); err != nil {
		return nil, nil, fmt.Errorf("list the Suspensions, which `souk install` brings: %w", err)
	}
	for _, suspension := range list.Items {
		if suspension.Spec.Workspace == workspace {
			own = append(own, suspension)
		} else {
			others = append(others, suspension)
		}
	}
	return own, others, nil
}

// ClustersBelow returns the logical clusters of the workspaces below one, nearest first, and up to a limit. Unlike the marketplace, it needs none of them to bind anything.
func (p *Platform) ClustersBelow(ctx context.Context, top logicalcluster.Name, limit int) (below []string, _ error) {
	for next := []logicalcluster.Name{top}; len(next) > 0 && len(below) < limit; next = next[1:] {
		var list tenancyv1alpha1.WorkspaceList
		if err := p.At(next[0].Path()).List(ctx, &list, client.Limit(limit)); err != nil && !kcpclient.IsAbsent(err) {
			return nil, fmt.Errorf("list the workspaces in %s: %w", next[0], err)
		}
		for _, child := range list.Items {
			if child.Spec.Cluster != "" {
				below, next = append(below, child.Spec.Cluster), append(next, logicalcluster.Name(child.Spec.Cluster))
			}
		}
	}
	return below[:min(len(below), limit)], nil
}

// CheckSuspend has kcp check a suspension by a dry run.
func (p *Platform) CheckSuspend(ctx context.Context, spec lookup.SuspensionSpec) error {
	return p.writeSuspension(ctx, client.NewDryRunClient(p), spec)
}

// Suspend writes a Suspension, or changes those that the workspace has, and returns once that is in force.
func (p *Platform) Suspend(ctx context.Context, spec lookup.SuspensionSpec) error {
	if err := p.writeSuspension(ctx, p, spec); err != nil {
		return err
	}
	return p.awaitSuspensions(ctx, func(inForce []catalog.Suspension) bool {
		return slices.ContainsFunc(inForce, func(s catalog.Suspension) bool { return s.Workspace == spec.Workspace && s.Reason == spec.Reason })
	})
}

func (p *Platform) writeSuspension(ctx context.Context, c client.Client, spec lookup.SuspensionSpec) error {
	own, _, err := p.suspensionsOf(ctx, spec.Workspace)
	if err != nil {
		return err
	}
	if len(own) == 0 {
		path := logicalcluster.NewPath(spec.Workspace)
		return c.Create(ctx, &lookup.Suspension{ObjectMeta: metav1.ObjectMeta{Namespace: lookup.Namespace, GenerateName: path.Base() + "-"}, Spec: spec})
	}
	var errs []error
	for _, suspension := range own {
		next := suspension.DeepCopy()
		next.Spec = spec
		errs = append(errs, c.Patch(ctx, next, client.MergeFrom(&suspension)))
	}
	return errors.Join(errs...)
}

// Resume deletes a workspace's Suspensions, and returns once that is in force. It names a workspace above whose suspension still covers it, if there is one.
func (p *Platform) Resume(ctx context.Context, workspace logicalcluster.Path) (above string, _ error) {
	own, others, err := p.suspensionsOf(ctx, workspace.String())
	if err != nil {
		return "", err
	}
	for _, other := range others {
		if paths.IsWithin(workspace.String(), other.Spec.Workspace) {
			above = other.Spec.Workspace
		}
	}
	switch {
	case len(own) == 0 && above != "":
		return "", fmt.Errorf("%s is suspended with all of %s; resume that", workspace, above)
	case len(own) == 0:
		return "", fmt.Errorf("%s is not suspended; `kubectl get suspensions --namespace %s` in %s lists those that are", workspace, lookup.Namespace, p.Path)
	}
	for _, suspension := range own {
		if err := p.Delete(ctx, &suspension); client.IgnoreNotFound(err) != nil {
			return "", err
		}
	}
	return above, p.awaitSuspensions(ctx, func(inForce []catalog.Suspension) bool {
		return !slices.ContainsFunc(inForce, func(s catalog.Suspension) bool { return s.Workspace == workspace.String() })
	})
}

// awaitSuspensions reads the record that every catalog follows.
func (p *Platform) awaitSuspensions(ctx context.Context, done func(inForce []catalog.Suspension) bool) error {
	return await.Until(ctx, "the change to be in force", func(ctx context.Context) error {
		record := service.PlatformRecord()
		if err := p.Core.Get(ctx, client.ObjectKeyFromObject(record), record); err != nil {
			return err
		}
		inForce, err := feed.SuspensionsOf(record)
		if err == nil && !done(inForce) {
			return errors.New("it is written, but " + MarketplaceController + " has not taken it up; see `souk doctor`, and the Suspension's status")
		}
		return err
	})
}
