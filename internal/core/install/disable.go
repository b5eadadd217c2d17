package install

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/core/module"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// Withdraw deletes a module's transient objects, and hands its webhooks to a stand-in
// at a path: left without a server, they would block deletions, and explain nothing.
// It returns what is left to clear, or nil for a module that has never been on. The definition may be nil.
func (p *Platform) Withdraw(ctx context.Context, name string, d *module.Definition, standIn Endpoint, path string) (*Record, error) {
	all, err := p.records(ctx)
	if _, everOn := all[name]; !everOn {
		return nil, err
	}
	record, err := p.updateRecord(ctx, name, func(r *Record) {
		r.State, r.Digest = Off, ""
		if d != nil {
			r.Cleanup = d.Spec.Cleanup
		}
	})
	if err != nil {
		return nil, err
	}
	// A module that is on may have taken objects over, as after a change of name.
	for other, r := range all {
		if other != name && r.State != Off {
			record.Transient, record.Webhooks, record.Resources = without(record.Transient, r.Transient), without(record.Webhooks, r.Webhooks), without(record.Resources, r.Resources)
		}
	}
	err = p.each(ctx, record.Webhooks, func(w *Workspace, ref objectRef) error {
		live := ref.object()
		if err := w.Get(ctx, client.ObjectKeyFromObject(live), live); err != nil {
			return err
		}
		next := live.DeepCopy()
		for _, webhook := range module.Webhooks(next) {
			if webhook["failurePolicy"] != "Ignore" && webhook.URL() != "" {
				webhook["clientConfig"] = standIn.clientConfig(path)
			}
		}
		if equality.Semantic.DeepEqual(next, live) {
			return nil
		}
		return w.Update(ctx, next, fieldOwner)
	})
	if err != nil {
		return nil, err
	}
	if err := p.deleteAll(ctx, record.Transient); err != nil {
		return nil, err
	}
	if err := p.markAll(ctx, name, record.BindsIn, nil); err != nil {
		return nil, err
	}
	if _, err := p.updateRecord(ctx, name, func(r *Record) { r.Transient, r.BindsIn = nil, nil }); err != nil {
		return nil, err
	}
	return &record, nil
}

func (p *Platform) deleteAll(ctx context.Context, refs []objectRef) error {
	return p.each(ctx, refs, func(w *Workspace, ref objectRef) error { return w.Delete(ctx, ref.object()) })
}

// each passes over what no longer exists.
func (p *Platform) each(ctx context.Context, refs []objectRef, do func(*Workspace, objectRef) error) error {
	for _, ref := range refs {
		err := p.ifPresent(ctx, ref.Workspace, func(w *Workspace) error { return do(w, ref) })
		if err != nil {
			return fmt.Errorf("withdraw %s %s in %s: %w", ref.Kind, ref.Name, p.pathOf(ref.Workspace), err)
		}
	}
	return nil
}

func (p *Platform) ifPresent(ctx context.Context, workspace string, do func(*Workspace) error) error {
	if exists, err := kcpclient.Exists(ctx, p.Config, p.pathOf(workspace)); !exists {
		return err
	}
	if err := do(p.child(workspace)); !isAbsent(err) {
		return err
	}
	return nil
}
