package plugins

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kcpapi"
	"github.com/souk-project/souk/internal/plugin"
	"github.com/souk-project/souk/internal/webhook"
)

// webhookSecret is named by the module's definition.
const webhookSecret = "plugins-webhook-tls" //nolint:gosec // It is a name.

// gate tells users at once what the controller would tell them later. It asks kcp
// where it can, as the cache may lack an object that came earlier in the same file.
type gate struct{ *reconciler }

func addWebhooks(mgr manager.Manager, address string, r *reconciler) error {
	return webhook.Add(mgr, address, webhookSecret, map[string]http.Handler{"/validate": &admission.Webhook{Handler: gate{r}}})
}

func (g gate) Handle(ctx context.Context, req admission.Request) admission.Response {
	text := req.Object.Raw
	if req.Operation == admissionv1.Delete {
		text = req.OldObject.Raw
	} else if req.Operation == admissionv1.Update && sameSpec(req.OldObject.Raw, text) {
		return admission.Allowed("")
	}
	obj, err := kcpapi.Scheme.New(plugins.GroupVersion.WithKind(req.Kind.Kind))
	if err == nil {
		err = json.Unmarshal(text, obj)
	}
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	switch obj := obj.(client.Object); req.Operation {
	case admissionv1.Delete:
		err = g.checkDeletion(ctx, obj)
	case admissionv1.Create:
		err = g.check(ctx, obj, true)
	default:
		// kcp adds the cluster to a new object. In a replacement, it is whatever the client sent.
		var stored metav1.PartialObjectMetadata
		if err = json.Unmarshal(req.OldObject.Raw, &stored); err == nil {
			obj.SetAnnotations(stored.Annotations)
			err = g.check(ctx, obj, false)
		}
	}
	if err != nil {
		return admission.Denied(err.Error())
	}
	return admission.Allowed("")
}

func sameSpec(a, b []byte) bool {
	var objects [2]struct{ Spec json.RawMessage }
	return json.Unmarshal(a, &objects[0]) == nil && json.Unmarshal(b, &objects[1]) == nil && equality.Semantic.DeepEqual(objects[0], objects[1])
}

// read is for what need not be known for certain.
func (g gate) read(cluster logicalcluster.Name, get func(client.Client) error) error {
	c, err := g.members.Client(cluster)
	if err != nil {
		return err
	}
	return get(c)
}

func (g gate) check(ctx context.Context, obj client.Object, isNew bool) (err error) {
	switch obj := obj.(type) {
	case *plugins.AdminPluginDefinition:
		if logicalcluster.From(obj) == g.store.platform {
			return approve(obj).err
		}
		// Whoever writes a true copy does no harm, so the controller needs no exception.
		if a := g.store.approvals()[obj.Name]; a == nil || a.digest != plugin.Digest(obj.Spec) {
			return errors.New("only the platform's operator defines these, and this workspace has copies to read; for a chart of your own, write a PluginDefinition")
		}
	case *plugins.AdminPlugin:
		return g.checkAdminPlugin(ctx, obj, isNew)
	case *plugins.PluginDefinition:
		_, err = plugin.Compile(obj.Spec, false)
	case *plugins.Plugin:
		return g.checkTemplate(ctx, obj, obj.Spec.PluginTemplate)
	case *plugins.PluginPreset:
		_, err = selectorOf(obj.Spec)
		return errors.Join(err, g.checkTemplate(ctx, obj, obj.Spec.PluginTemplate))
	}
	return err
}

func (g gate) checkAdminPlugin(ctx context.Context, obj *plugins.AdminPlugin, isNew bool) error {
	name, cluster := obj.Spec.Definition, logicalcluster.From(obj)
	approved, live := g.store.approvals()[name], &plugins.AdminPluginDefinition{}
	if err := g.read(g.store.platform, func(c client.Client) error { return c.Get(ctx, client.ObjectKey{Name: name}, live) }); err == nil {
		approved = approve(live)
	} else if approved == nil && client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("spec.definition: %s could not be read; try again", name)
	}
	d, err := approved.usable(name)
	if err == nil {
		_, err = d.Resolve(obj.Spec.OptionValues, "")
	}
	switch {
	case err != nil || !isNew:
		return err
	case isDeleted(approved):
		return withdrawn(name)
	case !approved.Spec.Singleton:
		return nil
	}

	others, org := g.store.instances(name), g.organizations.of(cluster).cluster
	var own plugins.AdminPluginList
	if g.read(cluster, func(c client.Client) error { return c.List(ctx, &own) }) == nil {
		others = slices.DeleteFunc(others, func(other *plugins.AdminPlugin) bool { return logicalcluster.From(other) == cluster })
		for i := range own.Items {
			others = append(others, &own.Items[i])
		}
	}
	for _, other := range others {
		near := logicalcluster.From(other) == cluster || (!org.Empty() && g.organizations.owning(other).cluster == org)
		// One of the same name is for kcp to refuse.
		if near && other.Spec.Definition == name && addressOf(other) != addressOf(obj) {
			return g.organizations.taken(other)
		}
	}
	return nil
}

// checkTemplate lets a definition come later, as a folder is applied in the order of its files' names.
func (g gate) checkTemplate(ctx context.Context, obj client.Object, spec plugins.PluginTemplate) error {
	var live plugins.PluginDefinition
	_ = g.read(logicalcluster.From(obj), func(c client.Client) error {
		return c.Get(ctx, client.ObjectKey{Namespace: obj.GetNamespace(), Name: spec.Definition}, &live)
	})
	d, err := plugin.Compile(live.Spec, false)
	if err != nil {
		return fmt.Errorf("spec.definition: the PluginDefinition %s is invalid: %w", spec.Definition, err)
	}
	_, err = d.Resolve(spec.OptionValues, obj.GetNamespace())
	return err
}

func (g gate) checkDeletion(ctx context.Context, obj client.Object) error {
	var users []string
	switch cluster := logicalcluster.From(obj); d := obj.(type) {
	case *plugins.AdminPluginDefinition:
		if cluster == g.store.platform {
			users = g.adminUsers(slices.DeleteFunc(g.store.instances(d.Name), func(p *plugins.AdminPlugin) bool { return isDeleted(p) }))
		}
	case *plugins.PluginDefinition:
		var (
			instances plugins.PluginList
			presets   plugins.PluginPresetList
		)
		_ = g.read(cluster, func(c client.Client) error {
			return errors.Join(c.List(ctx, &instances, client.InNamespace(d.Namespace)), c.List(ctx, &presets, client.InNamespace(d.Namespace)))
		})
		for _, user := range presets.Items {
			users = appendUser(users, d, &user, user.Spec.PluginTemplate)
		}
		for _, user := range instances.Items {
			// A preset answers for its own.
			if len(user.OwnerReferences) == 0 {
				users = appendUser(users, d, &user, user.Spec.PluginTemplate)
			}
		}
	}
	if len(users) > 0 {
		return inUse(users)
	}
	return nil
}
