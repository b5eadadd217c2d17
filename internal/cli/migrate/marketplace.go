package migrate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

func (s *snapshot) planTenants(p *Plan) {
	stage := p.stage("Tenants")
	stage.Advice = "Correct each, and run this again."
	for _, w := range s.workspaces {
		switch old, obstacle := kcpapi.BindingFor(s.old.APIExport, w.bindings), w.cannotBind(s.tenants, nil); {
		case old == nil:
		case !old.Bound:
			stage.leave(w, "its APIBinding %s is not Bound, so nothing in it is moved; correct or delete it: %s", old.Name, old.Message)
		case obstacle != "":
			stage.leave(w, "%s", obstacle)
		case w.bound(s.tenants) == nil:
			stage.add(w, "bind "+s.tenants.Name, nil, func(ctx context.Context) error { return w.bind(ctx, s.tenants) })
		}
	}
}

// provider is what is to be done for one.
type provider struct {
	// metadata are old objects, and offerings new ones.
	metadata, offerings []*unstructured.Unstructured
}

func (s *snapshot) planProviders(p *Plan) {
	stage := p.stage("Providers")
	stage.Advice = "The marketplace goes on reading these from the old export. Correct or delete each, and run this again."
	for _, w := range s.workspaces {
		if w.bound(s.old) == nil {
			continue
		}
		work := provider{s.movableMetadata(stage, w), s.missingOfferings(p, w)}
		var actions []string
		for _, obj := range work.metadata {
			actions = append(actions, "move ProviderMetadata "+obj.GetName())
		}
		for _, obj := range work.offerings {
			actions = append(actions, "offer APIExport "+obj.GetName())
		}
		if w.bound(s.providers) == nil && (len(actions) > 0 || w.kind == providerType) {
			actions = slices.Insert(actions, 0, "bind "+s.providers.Name)
		}
		if len(actions) == 0 {
			continue
		}
		if obstacle := w.cannotBind(s.providers, nil); obstacle != "" {
			stage.leave(w, "%s", obstacle)
			continue
		}
		stage.add(w, strings.Join(actions, "; "), work.metadata, func(ctx context.Context) error { return work.run(ctx, w, s.providers) })
		// From here on, w has what will be left.
		w.oldMetadata = slices.DeleteFunc(w.oldMetadata, func(obj *unstructured.Unstructured) bool { return slices.Contains(work.metadata, obj) })
	}
}

func (s *snapshot) movableMetadata(stage *Stage, w *workspace) (movable []*unstructured.Unstructured) {
	for _, obj := range w.oldMetadata {
		wanted, existing := copyOf(obj, newMetadata), named(w.newMetadata, obj.GetName())
		if existing != nil && !isCopy(existing, wanted) {
			stage.leave(w, "ProviderMetadata %s differs from the one in %s, which is the one listed; delete the old one once you have compared them", obj.GetName(), marketplace.GroupName)
		} else if err := s.metadataSchema.check(wanted); err != nil {
			stage.leave(w, "ProviderMetadata %s does not fit the new schema: %v", obj.GetName(), err)
		} else {
			movable = append(movable, obj)
		}
	}
	return movable
}

func (s *snapshot) missingOfferings(p *Plan, w *workspace) (missing []*unstructured.Unstructured) {
	for _, export := range w.exports {
		provider, labelled := export.GetLabels()[marketplace.ContentForLabel]
		if !labelled || slices.ContainsFunc(w.offerings, func(o *unstructured.Unstructured) bool { return exportOffered(o) == export.GetName() }) {
			continue
		}
		switch offering, err := offeringFor(export); {
		case err != nil || (named(w.oldMetadata, provider) == nil && named(w.newMetadata, provider) == nil):
			p.note("%s: APIExport %s is not listed, and gets no Offering, as its own workspace has no ProviderMetadata %q.", w.label, export.GetName(), provider)
		case named(w.offerings, offering.GetName()) != nil:
			p.note("%s: APIExport %s stays listed by its label, as the Offering of that name is for another export.", w.label, export.GetName())
		default:
			missing = append(missing, offering)
		}
	}
	return missing
}

func (work provider) run(ctx context.Context, w *workspace, providers *export) error {
	if w.bound(providers) == nil {
		if err := w.bind(ctx, providers); err != nil {
			return err
		}
	}
	copies := successors{}
	for _, obj := range work.metadata {
		wanted := copyOf(obj, newMetadata)
		stored, err := w.create(ctx, wanted)
		if err != nil {
			return err
		} else if !isCopy(stored, wanted) {
			return fmt.Errorf("the copy of ProviderMetadata %s differs, so the old one stays", obj.GetName())
		}
		copies[obj.GetUID()] = stored
	}
	if err := w.transferDependents(ctx, work.metadata, copies); err != nil {
		return err
	}
	for _, offering := range work.offerings {
		if _, err := w.create(ctx, offering); err != nil {
			return err
		}
	}
	for _, obj := range work.metadata {
		// Only the version that was copied and saved may go, and nothing that it owns.
		err := w.Delete(ctx, obj, client.Preconditions{ResourceVersion: new(obj.GetResourceVersion())}, client.PropagationPolicy(metav1.DeletePropagationOrphan))
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("remove the old ProviderMetadata %s: %w", obj.GetName(), err)
		}
	}
	return nil
}
