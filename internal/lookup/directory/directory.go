// Package directory keeps what the lookup service knows: its tenants, its clients, and each cluster's catalog.
package directory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/core/audience"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/follow"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// startTimeout is how long a start waits for clusters that neither answer nor fail.
const startTimeout = 20 * time.Second

// Directory is a manager's runnable.
type Directory struct {
	await.FirstSync
	Configs *feed.Configs

	local    feed.Config
	platform *rest.Config
	wake     await.Signal

	mu          sync.RWMutex
	secrets     map[string]*corev1.Secret
	watchers    map[string]*watcher
	subscribers []func(logicalcluster.Name)
}

// New takes the local installation, and credentials for the Secrets in its platform workspace.
func New(local feed.Config, platform *rest.Config) (*Directory, error) {
	version, err := kcpapi.Detect(local.Core)
	if err != nil {
		return nil, err
	}
	d := &Directory{
		local: local, platform: platform, wake: await.NewSignal(), FirstSync: await.NewFirstSync("the Secrets or the clusters' catalogs have not been read"),
		secrets: map[string]*corev1.Secret{}, watchers: map[string]*watcher{},
	}
	// Tenants are applied to each answer here, and not in any catalog.
	d.local.Platform = ""
	d.Configs, err = feed.NewConfigs(local.Source(lookup.ExportName), version, local.Platform, feed.ConfigOptions{
		Clients: true, OnRules: func(*audience.Rules) { d.wake.Send() }, OnObject: d.notify,
	})
	return d, err
}

// Subscribe has notify called with a workspace whose objects' state may have changed. It must come before Start, and notify must not block.
func (d *Directory) Subscribe(notify func(logicalcluster.Name)) {
	d.subscribers = append(d.subscribers, notify)
}

func (d *Directory) notify(cluster logicalcluster.Name) {
	for _, notify := range d.subscribers {
		notify(cluster)
	}
}

// Start runs until ctx ends.
func (d *Directory) Start(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	secretsRead := make(chan struct{})
	group.Go(func() error { return d.Configs.Members.Start(ctx) })
	group.Go(func() error {
		return follow.Kind(ctx, d.platform, &corev1.Secret{}, follow.Options{Namespace: lookup.Namespace, Synced: func() { close(secretsRead) }}, d.setSecret)
	})
	group.Go(func() error {
		if !await.Closed(ctx, d.Configs.Members.Synced(), secretsRead) {
			return nil
		}
		defer time.AfterFunc(startTimeout, d.MarkSynced).Stop()
		for d.wake.Send(); await.Closed(ctx, d.wake); {
			d.syncWatchers(ctx, group)
			if !slices.ContainsFunc(d.Clusters(d.Configs.Rules()), func(c Cluster) bool { return c.Reason == lookup.ReasonConnecting }) {
				d.MarkSynced()
			}
			d.notify(d.Configs.Platform())
		}
		return nil
	})
	return group.Wait()
}

func (d *Directory) setSecret(secret *corev1.Secret, exists bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if exists {
		d.secrets[secret.Name] = secret
	} else {
		delete(d.secrets, secret.Name)
	}
	d.wake.Send()
}

// secretValue reads a key of a Secret in the configs' namespace.
func (d *Directory) secretValue(ref lookup.SecretKeyReference, usualKey string) ([]byte, error) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	secret, key := d.secrets[ref.Name], cmp.Or(ref.Key, usualKey)
	if secret == nil {
		return nil, fmt.Errorf("there is no Secret %s in namespace %s; create it", ref.Name, lookup.Namespace)
	}
	value, has := secret.Data[key]
	if !has {
		return nil, fmt.Errorf("the Secret %s has no key %s; add it, or name another", ref.Name, key)
	}
	return value, nil
}
