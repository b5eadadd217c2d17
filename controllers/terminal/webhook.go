package terminal

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/kcp-dev/logicalcluster/v3"
	"gomodules.xyz/jsonpatch/v2"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/kit/webhook"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

// webhookSecret is named by the module's definition.
const webhookSecret = "terminal-webhook-tls"

// addWebhooks serves the two webhooks for the creation of a Terminal. The schema keeps its creator as it is from then on.
func addWebhooks(mgr manager.Manager, address string, a *admissions) error {
	return webhook.Add(mgr, address, webhookSecret, map[string]http.Handler{
		"/mutate":   &admission.Webhook{Handler: admission.HandlerFunc(setCreator)},
		"/validate": &admission.Webhook{Handler: admission.HandlerFunc(a.validate)},
	})
}

func setCreator(_ context.Context, req admission.Request) admission.Response {
	return admission.Patched("", jsonpatch.NewOperation("add", "/spec", terminal.TerminalSpec{Creator: protocol.IdentityOf(req.UserInfo)}))
}

// validate runs after every mutating webhook, so none can leave another creator behind.
func (a *admissions) validate(_ context.Context, req admission.Request) admission.Response {
	var t terminal.Terminal
	if err := json.Unmarshal(req.Object.Raw, &t); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if t.Spec.Creator != protocol.IdentityOf(req.UserInfo) {
		return admission.Denied("spec.creator: another webhook has changed it")
	}
	if err := a.check(logicalcluster.From(&t), t.Name, t.Spec.Creator); err != nil {
		return admission.Denied(err.Error())
	}
	return admission.Allowed("")
}
