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
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/webhook"
	"github.com/souk-project/souk/internal/plugins/plugin"
)

// webhookSecret is named by the module's definition.
const webhookSecret = "plugins-webhook-tls" //nolint:gosec // It is a name.

// validator tells users at once what the controller would tell them later. It asks kcp
// where it can, as the cache may lack an object that came earlier in the same file.
type validator struct{ *reconciler }

func addWebhooks(mgr manager.Manager, address string, r *reconciler) error {
	return webhook.Add(mgr, address, webhookSecret, map[string]http.Handler{"/validate": &admission.Webhook{Handler: validator{r}}})
}

func (v validator) Handle(ctx context.Context, req admission.Request) admission.Response {
	text := req.Object.Raw
	if req.Operation == admissionv1.Delete {
		text = req.OldObject.Raw
	} else if req.Operation == admissionv1.Update && sameSpec(req.OldObject.Raw, text) {
		return admission.Allowed("")
	}
	obj, err := plugin.Scheme.New(plugins.GroupVersion.WithKind(req.Kind.Kind))
	if err == nil {
		err = json.Unmarshal(text, obj)
	}
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	switch obj := obj.(client.Object); req.Operation {
	case admissionv1.Delete:
		err = v.checkDeletion(ctx, obj)
	case admissionv1.Create:
		err = v.check(ctx, obj, nil)
	default:
		// kcp adds the cluster to a new object. In a replacement, it is whatever the client sent.
		var stored storedObject
		if err = json.Unmarshal(req.OldObject.Raw, &stored); err == nil {
			obj.SetAnnotations(stored.Annotations)
			err = v.check(ctx, obj, &stored)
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
func (v validator) read(ctx context.Context, cluster logicalcluster.Name, get func(client.Reader) error) error {
	c, err := v.live(ctx, cluster)
	if err != nil {
		return err
	}
	return get(c)
}

// storedObject is what counts of the object that an update replaces.
type storedObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              plugins.AdminPluginSpec `json:"spec"`
}

// check gets nil as stored for a new object.
func (v validator) check(ctx context.Context, obj client.Object, stored *storedObject) (err error) {
	switch obj := obj.(type) {
	case *plugins.AdminPluginDefinition:
		if logicalcluster.From(obj) == v.platform {
			return approve(obj).err
		}
		// Whoever writes a true copy does no harm, so the controller needs no exception.
		if a := v.approvals.all()[obj.Name]; a == nil || a.digest != plugin.Digest(obj.Spec) {
			return errors.New("only the platform's operator defines these, and this workspace has copies to read; for a chart of your own, write a PluginDefinition")
		}
	case *plugins.AdminPlugin:
		return v.checkAdminPlugin(ctx, obj, stored)
	case *plugins.PluginDefinition:
		_, err = plugin.Compile(obj.Spec, false)
	case *plugins.Plugin:
		return v.checkTemplate(ctx, obj, obj.Spec.PluginTemplate, stored)
	case *plugins.PluginPreset:
		_, err = selectorOf(obj.Spec)
		return errors.Join(err, v.checkTemplate(ctx, obj, obj.Spec.PluginTemplate, stored))
	}
	return err
}

func (v validator) checkAdminPlugin(ctx context.Context, obj *plugins.AdminPlugin, stored *storedObject) error {
	name, cluster := obj.Spec.Definition, logicalcluster.From(obj)
	approved, live := v.approvals.all()[name], &plugins.AdminPluginDefinition{}
	err := v.read(ctx, v.platform, func(c client.Reader) error { return c.Get(ctx, client.ObjectKey{Name: name}, live) })
	if err == nil {
		approved = approve(live)
	} else if approved == nil && client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("spec.definition: %s could not be read; try again", name)
	}
	d, err := approved.usable(name)
	if err == nil {
		err = v.checkValues(ctx, obj, d, obj.Spec.OptionValues, stored)
	}
	switch {
	case err != nil || stored != nil:
		return err
	case isDeleted(approved):
		return withdrawn(name)
	case !approved.Spec.Singleton:
		return nil
	}

	others, org := v.findAdminPlugins(byDefinition, name), v.organizations.of(cluster).cluster
	var own plugins.AdminPluginList
	if v.read(ctx, cluster, func(c client.Reader) error { return c.List(ctx, &own) }) == nil {
		others = slices.DeleteFunc(others, func(other *plugins.AdminPlugin) bool { return logicalcluster.From(other) == cluster })
		for i := range own.Items {
			others = append(others, &own.Items[i])
		}
	}
	for _, other := range others {
		near := logicalcluster.From(other) == cluster || (!org.Empty() && v.organizations.owning(other).cluster == org)
		// One of the same name is for kcp to refuse.
		if near && other.Spec.Definition == name && addressOf(other) != addressOf(obj) {
			return v.organizations.taken(other)
		}
	}
	return nil
}

// checkTemplate lets a definition come later, as a folder is applied in the order of its files' names.
func (v validator) checkTemplate(ctx context.Context, obj client.Object, spec plugins.PluginTemplate, stored *storedObject) error {
	var live plugins.PluginDefinition
	_ = v.read(ctx, logicalcluster.From(obj), func(c client.Reader) error {
		return c.Get(ctx, client.ObjectKey{Namespace: obj.GetNamespace(), Name: spec.Definition}, &live)
	})
	d, err := plugin.Compile(live.Spec, false)
	if err != nil {
		return fmt.Errorf("spec.definition: the PluginDefinition %s is invalid: %w", spec.Definition, err)
	}
	return v.checkValues(ctx, obj, d, spec.OptionValues, stored)
}

// checkValues also checks what each newly named Secret holds, so that a bad one replaces no good one. A Secret may come later.
func (v validator) checkValues(ctx context.Context, obj client.Object, d *plugin.Definition, given []plugins.OptionValue, stored *storedObject) error {
	values, err := d.Resolve(given, obj.GetNamespace())
	if err != nil {
		return err
	}
	cluster := logicalcluster.From(obj)
	for _, secret := range values.Secrets {
		known := stored != nil && slices.ContainsFunc(stored.Spec.OptionValues, func(o plugins.OptionValue) bool {
			return o.ValueFrom != nil && o.ValueFrom.Secret.Name == secret.Name && o.ValueFrom.Secret.Key == secret.Key
		})
		// Whether a reserved one matches a regex would tell its content.
		if known || (obj.GetNamespace() != "" && v.isReserved(ctx, cluster, secret.SecretKeyReference)) {
			continue
		}
		if data, unread := v.readSecret(ctx, cluster, secret.Field(), secret.SecretKeyReference); unread == nil {
			_, bad := secret.Text(data)
			err = errors.Join(err, bad)
		}
	}
	return err
}

// isReserved is also true if that cannot be told.
func (v validator) isReserved(ctx context.Context, cluster logicalcluster.Name, ref plugins.SecretKeyReference) bool {
	cl, err := v.mgr.GetCluster(ctx, multicluster.ClusterName(cluster))
	if err != nil {
		return true
	}
	w, err := readWorkspace(ctx, cl.GetClient())
	return err != nil || w.checkUnreserved("", ref) != nil
}

func (v validator) checkDeletion(ctx context.Context, obj client.Object) error {
	var users []string
	switch cluster := logicalcluster.From(obj); d := obj.(type) {
	case *plugins.AdminPluginDefinition:
		if cluster == v.platform {
			users = v.adminUsers(slices.DeleteFunc(v.findAdminPlugins(byDefinition, d.Name), func(p *plugins.AdminPlugin) bool { return isDeleted(p) }))
		}
	case *plugins.PluginDefinition:
		var (
			instances plugins.PluginList
			presets   plugins.PluginPresetList
		)
		_ = v.read(ctx, cluster, func(c client.Reader) error {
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
