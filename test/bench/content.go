package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/localstack"
	"github.com/souk-project/souk/internal/ui/authors"
)

const (
	// ownContent starts the names of the authors' objects.
	ownContent = "own-"
	// contentWorkers is the controller's default.
	contentWorkers = 10
)

// statusWriter goes through the export's endpoint, with the controller's own credentials.
type statusWriter struct {
	*bench
	config *rest.Config
	// clients are in the order of the authors.
	clients []client.Client
}

func (b *bench) newStatusWriter(ctx context.Context) (*statusWriter, error) {
	config, err := clientcmd.BuildConfigFromFlags("", install.KubeconfigPath(b.stack.KubeconfigDir(), localstack.ContentController))
	if err != nil {
		return nil, err
	}
	var slice apisv1alpha1.APIExportEndpointSlice
	home, err := authors.Scheme.NewClient(config)
	if err == nil {
		err = home.Get(ctx, client.ObjectKey{Name: ui.ExportName}, &slice)
	}
	if err != nil {
		return nil, err
	}
	config.Host, config.QPS = slice.Status.APIExportEndpoints[0].URL, -1
	w := &statusWriter{bench: b, config: config}
	for _, author := range b.authors() {
		c, err := authors.Scheme.NewClient(kcpclient.InWorkspace(config, author.cluster.Path()))
		if err != nil {
			return nil, err
		}
		w.clients = append(w.clients, c)
	}
	return w, nil
}

// patchAll gives each object a status, by its name. Like the controller, each worker takes a workspace at a time.
func (w *statusWriter) patchAll(ctx context.Context, patch func(name string) []byte) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(contentWorkers)
	for _, c := range w.clients {
		group.Go(func() (err error) {
			for n := 0; n < w.contents && err == nil; n++ {
				cc := &ui.ContentConfiguration{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(ownContent, n)}}
				err = c.Status().Patch(ctx, cc, client.RawPatch(types.MergePatchType, patch(cc.Name)))
			}
			return err
		})
	}
	return group.Wait()
}

// untilValid returns a measurement that empties every status, and takes the seconds from the start of work until a watch has seen all Valid.
func (w *statusWriter) untilValid(ctx context.Context, work func() error) func() (float64, error) {
	return func() (float64, error) {
		w.stack.Process(localstack.ContentController).Stop()
		if err := errors.Join(w.patchAll(ctx, func(string) []byte { return []byte(`{"status":null}`) }), w.quiet(ctx)); err != nil {
			return 0, err
		}
		c, err := rest.HTTPClientFor(w.config)
		if err != nil {
			return 0, err
		}
		body, err := openWatch(ctx, c, w.config.Host+logicalcluster.Wildcard.RequestPath()+contentPath)
		if err != nil {
			return 0, err
		}
		defer body.Close()

		var working errgroup.Group
		start, valid := time.Now(), map[types.UID]bool{}
		working.Go(func() error {
			err := work()
			if err != nil {
				_ = body.Close()
			}
			return err
		})
		for events := bufio.NewScanner(body); len(valid) < len(w.clients)*w.contents; {
			var e struct{ Object ui.ContentConfiguration }
			if !events.Scan() || json.Unmarshal(events.Bytes(), &e) != nil {
				return 0, errors.Join(working.Wait(), fmt.Errorf("the watch ended with %d Valid", len(valid)))
			}
			if strings.HasPrefix(e.Object.Name, ownContent) && meta.IsStatusConditionTrue(e.Object.Status.Conditions, ui.ConditionValid) {
				valid[e.Object.UID] = true
			}
		}
		return time.Since(start).Seconds(), working.Wait()
	}
}

func (b *bench) content(ctx context.Context) error {
	w, err := b.newStatusWriter(ctx)
	if err != nil {
		return err
	}
	// The bare patches write what the controller wrote.
	var written ui.ContentConfigurationList
	if err := b.tenant.List(ctx, &written); err != nil {
		return err
	}
	patches := map[string][]byte{}
	for _, cc := range written.Items {
		if patches[cc.Name], err = json.Marshal(map[string]any{"status": cc.Status}); err != nil {
			return err
		}
	}

	work := fmt.Sprintf("%d ContentConfigurations in %d workspaces, start to all Valid", len(w.clients)*b.contents, len(w.clients))
	b.progress("%s", work)
	profile, err := b.profiled(ctx, localstack.ContentController)
	if err != nil {
		return err
	}
	s, err := b.inTurn(
		w.untilValid(ctx, func() error { return w.patchAll(ctx, func(name string) []byte { return patches[name] }) }),
		w.untilValid(ctx, func() error {
			if err := b.stack.Process(localstack.ContentController).Start(ctx); err != nil {
				return err
			}
			return profile("content", 10*time.Second)()
		}),
	)
	if err == nil {
		b.compare(work, "s", s[1], "as many bare status patches", s[0], atMost(1.2))
	}
	return err
}
