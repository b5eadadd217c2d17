package plugins

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/status"
)

const (
	// pagesRetry is also how soon a UI module that has just come is noticed.
	pagesRetry  = 5 * time.Second
	pagesResync = 5 * time.Minute
	// pagesOrder is the place in the navigation of a weight of 0.
	pagesOrder = 1000
)

// pages keeps a ContentConfiguration for each installed AdminPlugin that has a page. They are in the
// module's own workspace, each for one consumer, so no tenant has to bind the UI's export or accept a claim.
type pages struct {
	*reconciler
	client client.Client
	queue  workqueue.TypedDelayingInterface[struct{}]

	// written is what kcp has, as of the last list and the writes since.
	written map[string]*ui.ContentConfiguration
	listed  time.Time
}

func newPages(config *rest.Config) (*pages, error) {
	content := kcpclient.Group{Version: ui.GroupVersion, AddToScheme: ui.AddToScheme, ClusterScoped: []string{"ContentConfiguration"}}
	c, err := kcpclient.Core.With(content).NewClient(config)
	return &pages{client: c, queue: workqueue.NewTypedDelayingQueue[struct{}]()}, err
}

func (p *pages) enqueue() { p.queue.Add(struct{}{}) }

func (p *pages) run(ctx context.Context) {
	context.AfterFunc(ctx, p.queue.ShutDown)
	p.enqueue()
	for {
		item, stopped := p.queue.Get()
		if stopped {
			return
		}
		wanted, delay := p.wanted(), pagesResync
		if err := p.sync(ctx, wanted); err != nil {
			// Without the UI module, kcp does not know the kind.
			noUI := apierrors.IsNotFound(err)
			p.listed = time.Time{}
			if !noUI || len(wanted) > 0 {
				delay = pagesRetry
			}
			if !noUI && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "Cannot put all plugins into the navigation yet")
			}
		}
		p.queue.AddAfter(item, delay)
		p.queue.Done(item)
	}
}

func (p *pages) sync(ctx context.Context, wanted map[string]*ui.ContentConfiguration) error {
	if time.Since(p.listed) >= pagesResync {
		var list ui.ContentConfigurationList
		if err := p.client.List(ctx, &list, client.MatchingLabels{modules.ModuleLabel: moduleName}); err != nil {
			return err
		}
		p.written, p.listed = map[string]*ui.ContentConfiguration{}, time.Now()
		for _, cc := range list.Items {
			p.written[cc.Name] = &ui.ContentConfiguration{ObjectMeta: metav1.ObjectMeta{Name: cc.Name}, Spec: cc.Spec}
		}
	}
	var errs []error
	for name, cc := range p.written {
		if wanted[name] == nil {
			status.Count(status.KindOf(cc), "delete")
			errs = append(errs, client.IgnoreNotFound(p.client.Delete(ctx, cc)))
			delete(p.written, name)
		}
	}
	for name, cc := range wanted {
		switch old := p.written[name]; {
		case old == nil:
			errs = append(errs, create(ctx, p.client, cc.DeepCopy()))
		case old.Spec.InlineConfiguration == nil || *old.Spec.InlineConfiguration != *cc.Spec.InlineConfiguration:
			status.Count(status.KindOf(cc), "patch")
			errs = append(errs, p.client.Patch(ctx, cc.DeepCopy(), client.MergeFrom(old)))
		}
		p.written[name] = cc
	}
	return errors.Join(errs...)
}

func (p *pages) wanted() map[string]*ui.ContentConfiguration {
	all := map[string]*ui.ContentConfiguration{}
	for name, a := range p.approvals.all() {
		if a.Spec.UIApplication == nil || a.Spec.UIApplication.URL == "" {
			continue
		}
		for _, instance := range p.findAdminPlugins(byDefinition, name) {
			if instance.Status.Release.Revision > 0 && !isDeleted(instance) {
				cc := p.pageOf(instance, a.AdminPluginDefinition)
				all[cc.Name] = cc
			}
		}
	}
	return all
}

func (p *pages) pageOf(instance *plugins.AdminPlugin, d *plugins.AdminPluginDefinition) *ui.ContentConfiguration {
	type object = map[string]any
	cluster, app, release := logicalcluster.From(instance), d.Spec.UIApplication, instance.Status.Release
	entity := ui.EntityOrganization
	if instance.Status.Organization != cluster.String() || cluster == p.platform {
		entity += "." + ui.EntityAccount
	}
	label := cmp.Or(d.Spec.DisplayName, d.Name)
	if instance.Name != d.Name {
		label += " (" + instance.Name + ")"
	}
	segment := "plugin-" + instance.Name
	// Maps of strings and numbers always encode.
	content, _ := json.Marshal(object{"name": segment, "luigiConfigFragment": object{"data": object{"nodes": []object{{
		"entityType": entity, "pathSegment": segment, "label": label, "icon": "puzzle", "url": app.URL, "order": pagesOrder + d.Spec.Weight,
		"context": object{"plugin": object{
			"name": instance.Name, "definition": d.Name, "application": app.Name, "version": app.Version, "release": release.Name, "namespace": release.Namespace,
		}},
	}}}}})
	return &ui.ContentConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: segment + "." + cluster.String(), Labels: map[string]string{
			modules.ModuleLabel: moduleName, ui.ContentForLabel: plugins.ExportName, ui.ConsumerLabel: cluster.String(),
		}},
		Spec: ui.ContentConfigurationSpec{InlineConfiguration: &ui.InlineConfiguration{ContentType: ui.ContentTypeJSON, Content: string(content)}},
	}
}
