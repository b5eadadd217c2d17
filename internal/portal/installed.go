package portal

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/tenant"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// maxSaved bounds what the portal holds in memory for one download.
const maxSaved = 32 << 20

// saving has downloads take turns.
var saving = make(chan struct{}, 1)

// standIns returns an entry for each binding that stays installed if its own goes, by the name of that one.
func standIns(req *http.Request, c *tenant.Client) (any, error) {
	type standIn struct {
		For   string                        `json:"for"`
		Entry *marketplace.MarketplaceEntry `json:"entry"`
	}
	bindings, err := c.Bindings(req.Context())
	all := []standIn{}
	for _, binding := range bindings {
		if binding.Dangling() {
			all = append(all, standIn{Entry: tenant.StandIn(binding)})
		} else if tenant.Outlasts(binding) {
			all = append(all, standIn{binding.Entry, tenant.StandIn(binding)})
		}
	}
	return all, err
}

// installation returns the one whose binding a request names.
func installation(req *http.Request, c *tenant.Client) (tenant.Installation, error) {
	bindings, err := c.Bindings(req.Context())
	if err != nil {
		return tenant.Installation{}, err
	}
	i := slices.IndexFunc(bindings, func(b *kcpapi.Binding) bool { return b.Name == req.PathValue("name") })
	if i < 0 {
		return tenant.Installation{}, failure(http.StatusNotFound, "this is no longer installed")
	}
	return tenant.Installation{Binding: bindings[i]}, nil
}

// loss has no count for objects that the user cannot list.
type loss struct {
	Name  string `json:"name"`
	Count *int   `json:"count,omitempty"`
}

func describeLosses(losses []tenant.Loss) []loss {
	all := []loss{}
	for _, l := range losses {
		described := loss{Name: l.Resource.String()}
		if l.Err == nil {
			described.Count = &l.Count
		}
		all = append(all, described)
	}
	return all
}

// removal is what uninstalling would do.
type removal struct {
	UID    types.UID `json:"uid"`
	Losses []loss    `json:"losses"`
	// Dependents are the titles of the installed entries that need it.
	Dependents []string `json:"dependents"`
	// Refusal is set if a module needs it.
	Refusal string `json:"refusal,omitempty"`
}

func planUninstall(req *http.Request, c *tenant.Client) (any, error) {
	in, err := installation(req, c)
	if err == nil {
		err = c.CheckUninstall(req.Context(), in)
	}
	if errors.Is(err, tenant.ErrNeeded) {
		return removal{Refusal: err.Error()}, nil
	} else if err != nil {
		return nil, err
	}
	entries, err := c.Entries(req.Context())
	if listed := tenant.Installations(entries, []*kcpapi.Binding{in.Binding}); len(listed) > 0 {
		in = listed[0]
	}
	plan := removal{UID: in.UID, Losses: describeLosses(c.Losses(req.Context(), in.Binding)), Dependents: []string{}}
	for _, dependent := range tenant.Dependents(in, entries) {
		plan.Dependents = append(plan.Dependents, dependent.Spec.DisplayName)
	}
	return plan, err
}

// uninstall takes the removal that the user has agreed to. If there are other objects by now, it deletes nothing, and returns their counts.
func uninstall(req *http.Request, c *tenant.Client) (any, error) {
	var agreed removal
	if err := decode(req, &agreed); err != nil {
		return nil, err
	}
	in, err := installation(req, c)
	switch {
	case err != nil:
		return nil, err
	case in.UID != agreed.UID:
		return nil, failure(http.StatusPreconditionFailed, "this was installed anew since it was shown. Close this, and look again")
	}
	if err := c.CheckUninstall(req.Context(), in); err != nil {
		return nil, err
	}
	if now := describeLosses(c.Losses(req.Context(), in.Binding)); !reflect.DeepEqual(now, agreed.Losses) {
		return map[string]any{"changed": now}, nil
	}
	return struct{}{}, c.Delete(req.Context(), in)
}

// revoke takes back the claim on one resource.
func revoke(req *http.Request, c *tenant.Client) (any, error) {
	var asked struct{ Resource string }
	if err := decode(req, &asked); err != nil {
		return nil, err
	}
	in, err := installation(req, c)
	if err != nil {
		return nil, err
	}
	claims, err := c.PlanRevoke(req.Context(), in, []string{asked.Resource})
	if err != nil {
		return nil, err
	}
	return struct{}{}, c.Revoke(req.Context(), in, claims)
}

// saveObjects returns the objects that go with a binding as YAML, and how many there are of each resource.
func saveObjects(req *http.Request, c *tenant.Client) (any, error) {
	in, err := installation(req, c)
	if err != nil {
		return nil, err
	}
	select {
	case saving <- struct{}{}:
		defer func() { <-saving }()
	case <-req.Context().Done():
		return nil, req.Context().Err()
	}
	var text bytes.Buffer
	saved, err := c.Save(req.Context(), in.Binding, &bounded{&text, maxSaved})
	return map[string]any{"yaml": text.String(), "losses": describeLosses(saved)}, err
}

type bounded struct {
	to   io.Writer
	left int
}

func (b *bounded) Write(data []byte) (int, error) {
	b.left -= len(data)
	if b.left < 0 {
		return 0, failure(http.StatusRequestEntityTooLarge, "the portal saves up to %d MiB; use `souk marketplace uninstall --save`", maxSaved>>20)
	}
	return b.to.Write(data)
}
