// Package kcpclient makes clients for kcp's workspaces.
package kcpclient

import (
	"context"
	"fmt"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"github.com/kcp-dev/sdk/apis/core"
	kcpcorev1alpha1 "github.com/kcp-dev/sdk/apis/core/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// SystemNamespace holds the service accounts, leases and records of Souk in the workspaces of its core and its modules.
const SystemNamespace = "souk-system"

// SplitHost takes a kubeconfig's server apart into kcp's URL and the
// workspace, which is empty if the server names none.
func SplitHost(host string) (base string, workspace logicalcluster.Path) {
	base, path, _ := strings.Cut(strings.TrimRight(host, "/"), "/clusters/")
	return base, logicalcluster.NewPath(path)
}

// WorkspaceOf returns the workspace that a user's kubeconfig points at.
func WorkspaceOf(cfg *rest.Config) (logicalcluster.Path, error) {
	_, workspace := SplitHost(cfg.Host)
	if workspace.Empty() {
		return workspace, fmt.Errorf("the server %s names no workspace; choose a --context, or a --server that ends in /clusters/<workspace>", cfg.Host)
	}
	return workspace, nil
}

// InWorkspace returns a copy of cfg that points at another workspace.
func InWorkspace(cfg *rest.Config, workspace logicalcluster.Path) *rest.Config {
	base, _ := SplitHost(cfg.Host)
	return At(cfg, base, workspace)
}

// At returns a copy of cfg that points at a workspace below another URL, such as a virtual workspace's.
func At(cfg *rest.Config, url string, workspace logicalcluster.Path) *rest.Config {
	cfg = rest.CopyConfig(cfg)
	cfg.Host = url + workspace.RequestPath()
	return cfg
}

// Get reads the one object that has obj's kind, namespace and name.
func Get(ctx context.Context, cfg *rest.Config, obj client.Object) error {
	c, err := New(cfg)
	if err != nil {
		return err
	}
	return c.Get(ctx, client.ObjectKeyFromObject(obj), obj)
}

// pageSize is that of client-go's pager, which is not used, as it reads ten pages ahead.
const pageSize = 500

// EachMetadata visits the metadata of all objects of a resource, with one page in memory at a time.
func EachMetadata(ctx context.Context, cfg *rest.Config, resource schema.GroupVersionResource, visit func(*metav1.PartialObjectMetadata)) error {
	c, err := metadata.NewForConfig(cfg)
	if err != nil {
		return err
	}
	opts := metav1.ListOptions{Limit: pageSize}
	for {
		page, err := c.Resource(resource).List(ctx, opts)
		if err != nil {
			return err
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		if page.Continue == "" {
			return nil
		}
		opts.Continue = page.Continue
	}
}

// New returns an uncached client for the kinds in Core.
func New(cfg *rest.Config) (client.Client, error) { return Core.NewClient(cfg) }

// Route asks kcp which logical cluster a path leads to. Unlike the kcp.io/path
// annotation, the answer is not in the hands of that workspace's admin. It
// takes the right to read the workspace's LogicalCluster.
func Route(ctx context.Context, cfg *rest.Config, path logicalcluster.Path) (logicalcluster.Name, error) {
	cluster := kcpcorev1alpha1.LogicalCluster{ObjectMeta: metav1.ObjectMeta{Name: kcpcorev1alpha1.LogicalClusterName}}
	if err := Get(ctx, InWorkspace(cfg, path), &cluster); err != nil {
		return "", fmt.Errorf("resolve workspace %s: %w", path, err)
	}
	return logicalcluster.From(&cluster), nil
}

// Exists tells kcp's admin whether a path leads anywhere.
func Exists(ctx context.Context, admin *rest.Config, path logicalcluster.Path) (bool, error) {
	_, err := Route(ctx, admin, path)
	if IsAbsent(err) {
		return false, nil
	}
	return err == nil, err
}

// IsAbsent tells kcp's admin that an object or its workspace does not exist. Some kcp versions answer 403 for an unknown workspace.
func IsAbsent(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) }

// Shards returns kcp's shards, unless the user may not list them.
func Shards(ctx context.Context, cfg *rest.Config) (_ []kcpcorev1alpha1.Shard, allowed bool, _ error) {
	root, err := New(InWorkspace(cfg, core.RootCluster.Path()))
	if err != nil {
		return nil, false, err
	}
	var list kcpcorev1alpha1.ShardList
	if err := root.List(ctx, &list); IsAbsent(err) || apierrors.IsUnauthorized(err) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, fmt.Errorf("list kcp's shards: %w", err)
	}
	return list.Items, true, nil
}

// Slice reads an APIExportEndpointSlice in the workspace of cfg.
func Slice(ctx context.Context, cfg *rest.Config, name string) (*apisv1alpha1.APIExportEndpointSlice, error) {
	slice := apisv1alpha1.APIExportEndpointSlice{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if err := Get(ctx, cfg, &slice); err != nil {
		return nil, fmt.Errorf("read APIExportEndpointSlice %s at %s: %w", name, cfg.Host, err)
	}
	return &slice, nil
}
