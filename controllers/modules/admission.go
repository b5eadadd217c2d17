package modules

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/module"
	"github.com/souk-project/souk/internal/core/moduleclient"
	"github.com/souk-project/souk/internal/kit/spelling"
)

// admitter reads from kcp for each request, as a file may hold a module and then one that requires it.
type admitter struct {
	store    moduleclient.Client
	cluster  logicalcluster.Name
	platform logicalcluster.Path
}

func (a admitter) handlers() map[string]http.Handler {
	return map[string]http.Handler{
		"/mutate": &admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, req admission.Request) admission.Response {
			// The validating webhook gives the warnings about what cannot be checked.
			if response := review(ctx, a, req, migrate); len(response.Patches) > 0 {
				return response
			}
			return admission.Allowed("")
		})},
		"/validate": &admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, req admission.Request) admission.Response {
			if req.Kind.Kind == "ModuleDefinition" {
				return review(ctx, a, req, validateDefinition)
			}
			return review(ctx, a, req, validateSettings)
		})},
		standInPath + "{module}": standIn(),
	}
}

// change is a request's objects. One of the two is nil on creation and on deletion.
type change[P client.Object] struct {
	admission.Request
	old, next P
}

func review[T any, P interface {
	*T
	client.Object
}](ctx context.Context, a admitter, req admission.Request, decide func(context.Context, module.Platform, change[P]) admission.Response) admission.Response {
	c := change[P]{Request: req}
	for target, raw := range map[*P][]byte{&c.old: req.OldObject.Raw, &c.next: req.Object.Raw} {
		if len(raw) == 0 {
			continue
		}
		if err := json.Unmarshal(raw, target); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
	}
	// kcp adds the cluster to a new object, but not to the replacement of a stored one.
	deleting, obj := req.Operation == admissionv1.Delete, cmp.Or(c.old, c.next)
	switch elsewhere := logicalcluster.From(obj) != a.cluster; {
	case deleting && (elsewhere || req.UserInfo.Username == user.APIServerUser):
		// Nothing may hold up kcp when it removes a binding or a workspace.
		return admission.Allowed("")
	case elsewhere:
		return admission.Allowed("").WithWarnings(wrongWorkspace(a.platform))
	}
	p, err := a.store.Read(ctx)
	if err != nil {
		return admission.Allowed("").WithWarnings(fmt.Sprintf("This could not be checked, so see its status: %v", err))
	}
	return decide(ctx, p, c)
}

// migrate leaves settings that have faults in their own version, so that the errors speak of what the user wrote.
func migrate(ctx context.Context, p module.Platform, c change[*modules.ModuleSettings]) admission.Response {
	d, err := moduleclient.Find(ctx, p.Definitions, c.next.Name)
	if err != nil {
		return admission.Allowed("")
	}
	written := c.next.Spec
	if options := (metav1.UpdateOptions{}); c.old != nil && json.Unmarshal(c.Options.Raw, &options) == nil {
		written = d.AsWritten(ctx, c.old, c.next, options.FieldManager)
	}
	spec, errs := d.Accept(ctx, written)
	if module.SameSpec(spec, c.next.Spec) {
		return admission.Allowed("")
	}
	response := admission.Patched("", jsonpatch.NewOperation("add", "/spec", spec))
	if from := module.VersionOf(written); len(errs) == 0 && from < spec.Version && (written.Version != 0 || written.Settings != nil) {
		return response.WithWarnings(fmt.Sprintf("spec.settings of %s were migrated from version %d to %d; `souk modules migrate FILE` updates your file", d.Name, from, spec.Version))
	}
	return response
}

func validateSettings(ctx context.Context, p module.Platform, c change[*modules.ModuleSettings]) admission.Response {
	switch name := cmp.Or(c.next, c.old).Name; {
	case c.next == nil:
		return respond(c.Request, name, p.ReviewSettings(ctx, name, nil))
	case c.old != nil && module.SameSpec(c.old.Spec, c.next.Spec):
		return admission.Allowed("")
	case p.Definitions[name] == nil:
		return admission.Allowed("").WithWarnings(unknownModule(name, spelling.Suggest(name, slices.Sorted(maps.Keys(p.Definitions)))))
	default:
		if _, err := moduleclient.Find(ctx, p.Definitions, name); err != nil {
			return admission.Allowed("").WithWarnings(invalidDefinition(name))
		}
		return respond(c.Request, name, p.ReviewSettings(ctx, name, c.next))
	}
}

func validateDefinition(ctx context.Context, p module.Platform, c change[*modules.ModuleDefinition]) admission.Response {
	switch {
	case c.next == nil:
		return respond(c.Request, c.old.Name, p.ReviewRemoval(ctx, c.old.Name))
	case c.old != nil && equality.Semantic.DeepEqual(c.old.Spec, c.next.Spec):
		return admission.Allowed("")
	}
	errs, ofSettings := p.ReviewDefinition(ctx, c.next)
	response := respond(c.Request, c.next.Name, errs)
	if len(ofSettings) > 0 {
		return response.WithWarnings(fmt.Sprintf("With this definition, the settings of %s are in error: %s", c.next.Name, module.Describe(ofSettings)))
	}
	return response
}

// respond refuses as the API server's own validation does, so that clients can show each field.
func respond(req admission.Request, name string, errs field.ErrorList) admission.Response {
	if len(errs) == 0 {
		return admission.Allowed("")
	}
	invalid := apierrors.NewInvalid(schema.GroupKind{Group: req.Kind.Group, Kind: req.Kind.Kind}, name, errs)
	return admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Result: &invalid.ErrStatus}}
}
