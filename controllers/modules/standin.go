package modules

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// standInPath is followed by a module's name.
const standInPath = "/off/"

// standIn answers in place of the webhooks of a module that is off. It lets nothing
// in that they would have checked, and holds up no deletion or removal of a finalizer.
func standIn() http.Handler {
	type moduleKey struct{}
	return &admission.Webhook{
		WithContextFunc: func(ctx context.Context, r *http.Request) context.Context {
			return context.WithValue(ctx, moduleKey{}, r.PathValue("module"))
		},
		Handler: admission.HandlerFunc(func(ctx context.Context, req admission.Request) admission.Response {
			if req.Operation == admissionv1.Delete || (req.Operation == admissionv1.Update && onlyFinalizersDiffer(req.OldObject.Raw, req.Object.Raw)) {
				return admission.Allowed("")
			}
			return admission.Denied(fmt.Sprintf("the module %[1]s is off; the platform's operator can switch it on with `souk modules enable %[1]s`", ctx.Value(moduleKey{})))
		}),
	}
}

func onlyFinalizersDiffer(a, b []byte) bool {
	var objects [2]map[string]any
	for i, text := range [][]byte{a, b} {
		if json.Unmarshal(text, &objects[i]) != nil {
			return false
		}
		// The garbage collector removes owners on the way to a deletion.
		for _, field := range []string{"finalizers", "ownerReferences", "managedFields"} {
			unstructured.RemoveNestedField(objects[i], "metadata", field)
		}
	}
	return reflect.DeepEqual(objects[0], objects[1])
}
