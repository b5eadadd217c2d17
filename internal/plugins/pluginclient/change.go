package pluginclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// Apply writes a plan's objects, and returns the instance as it is stored.
// The Secret comes first, so that the instance is never without it, and so that the webhook can check it.
func (s *Inventory) Apply(ctx context.Context, p *Plan) (Instance, error) {
	if p.Secret != nil {
		if p.Exists {
			p.Secret.OwnerReferences = ownedBy(p.Instance)
		}
		if err := s.client.Create(ctx, p.Secret); err != nil {
			return Instance{}, fmt.Errorf("make the Secret %s: %w", p.Secret.Name, err)
		}
	}
	obj := p.DeepCopyObject().(client.Object)
	if err := s.write(ctx, p, obj); err != nil {
		// Without an answer, the instance may have been stored.
		if status, answered := errors.AsType[*apierrors.StatusError](err); p.Secret != nil && (errors.Is(err, errChanged) || (answered && status.ErrStatus.Code < http.StatusInternalServerError)) {
			_ = s.client.Delete(ctx, p.Secret)
		}
		return Instance{}, err
	}
	stored := instanceOf(obj)
	if err := s.tidySecrets(ctx, p, stored); err != nil {
		return stored, fmt.Errorf("%s is stored, but a Secret of it is left for you to delete: %w", Ref(stored), err)
	}
	return stored, nil
}

func ownedBy(i Instance) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: plugins.GroupVersion.String(), Kind: Kind(i), Name: i.GetName(), UID: i.GetUID()}}
}

// tidySecrets gives a new instance its Secret, and deletes those of its own that nothing names any more.
func (s *Inventory) tidySecrets(ctx context.Context, p *Plan, stored Instance) (err error) {
	if p.Secret != nil && !p.Exists {
		owned := p.Secret.DeepCopy()
		owned.OwnerReferences = ownedBy(stored)
		err = s.client.Patch(ctx, owned, client.MergeFrom(p.Secret))
	}
	for _, old := range p.before {
		if old.ValueFrom != nil && !stored.names(old.ValueFrom.Secret.Name) {
			ref := old.ValueFrom.Secret
			err = errors.Join(err, s.dropSecret(ctx, stored, client.ObjectKey{Namespace: cmp.Or(ref.Namespace, stored.GetNamespace(), corev1.NamespaceDefault), Name: ref.Name}))
		}
	}
	return err
}

// dropSecret deletes a Secret that was made for an instance, once kcp has said that no other instance names it.
func (s *Inventory) dropSecret(ctx context.Context, owner Instance, key client.ObjectKey) error {
	secret := &corev1.Secret{}
	if err := s.client.Get(ctx, key, secret); err != nil && !kcpclient.IsAbsent(err) {
		return fmt.Errorf("read the Secret %s: %w", key, err)
	}
	if !slices.ContainsFunc(secret.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() }) {
		return nil
	}
	for _, list := range []client.ObjectList{&plugins.AdminPluginList{}, &plugins.PluginPresetList{}, &plugins.PluginList{}} {
		if err := s.client.List(ctx, list, client.InNamespace(key.Namespace)); err != nil {
			return fmt.Errorf("see whether another plugin uses the Secret %s: %w", key, err)
		}
		items, _ := meta.ExtractList(list)
		for _, item := range items {
			// A preset's Plugins follow their preset.
			if other := instanceOf(item.(client.Object)); metav1.GetControllerOf(other) == nil && other.names(key.Name) {
				return nil
			}
		}
	}
	return client.IgnoreNotFound(s.client.Delete(ctx, secret))
}

func (i Instance) names(secret string) bool {
	return slices.ContainsFunc(*i.Values, func(v plugins.OptionValue) bool { return v.ValueFrom != nil && v.ValueFrom.Secret.Name == secret })
}

// Await returns once an instance is Ready, or has failed, or is a preset without a cluster. With newSecret, the controller is given time to see that.
func (s *Inventory) Await(ctx context.Context, i Instance, newSecret bool) (Instance, error) {
	hasFailed := func(ready metav1.Condition) bool {
		return ready.Status == metav1.ConditionFalse && !plugins.IsUnderWay(ready.Reason) && (ready.Reason != plugins.ReasonSecretUnusable || !newSecret)
	}
	err := await.Until(ctx, Ref(i), func(ctx context.Context) (err error) {
		if i, err = s.reread(ctx, i); err != nil {
			return await.GiveUp(err)
		}
		ready := i.Ready()
		if ready.Status == metav1.ConditionTrue || ready.Reason == plugins.ReasonNoClusters {
			return nil
		}
		// By the time a preset reports, its Plugins have its spec, and they have the details.
		if ready.Reason == plugins.ReasonPluginsBlocked {
			for _, made := range s.pluginsOf(ctx, i) {
				if own := made.Ready(); hasFailed(own) {
					return await.GiveUp(fmt.Errorf("%s: %s", Ref(made), own.Message))
				} else if own.Reason == plugins.ReasonSecretUnusable {
					return errors.New(own.Message)
				}
			}
		}
		if hasFailed(ready) {
			return await.GiveUp(errors.New(ready.Message))
		}
		return errors.New(ready.Message)
	})
	return i, err
}

// pluginsOf returns a preset's, as far as they can be read.
func (s *Inventory) pluginsOf(ctx context.Context, preset Instance) (made []Instance) {
	var list plugins.PluginList
	_ = s.client.List(ctx, &list, client.InNamespace(preset.GetNamespace()))
	for i := range list.Items {
		if metav1.IsControlledBy(&list.Items[i], preset) {
			made = append(made, instanceOf(&list.Items[i]))
		}
	}
	return made
}

// FindInstance also takes the name of a definition that has one instance.
func (s *Inventory) FindInstance(name string) (Instance, error) {
	found, err := Find(s.Instances, "installed plugin", name)
	if d, undefined := Find(s.Definitions, "definition", name); errors.Is(err, ErrNoMatch) && undefined == nil {
		var refs []string
		for _, found = range s.InstancesOf(d) {
			refs = append(refs, Ref(found))
		}
		switch len(refs) {
		case 0:
			return found, fmt.Errorf("%s is not installed in %s", name, s.Workspace)
		case 1:
			return found, nil
		}
		return found, fmt.Errorf("%s is installed more than once; say %s", name, strings.Join(refs, " or "))
	}
	return found, err
}

// Orphans reports whether annotations already say that an instance's release is to stay.
func (s *Inventory) Orphans(i Instance) bool {
	says := func(obj client.Object) bool { return obj.GetAnnotations()[plugins.OrphanAnnotation] == "true" }
	switch o := i.Object.(type) {
	case *plugins.Plugin:
		return says(o) || slices.ContainsFunc(s.Clusters, func(c plugins.Cluster) bool { return c.Name == o.Spec.Cluster && says(&c) })
	case *plugins.PluginPreset:
		return says(o)
	default:
		return false
	}
}

// CheckUninstall changes nothing.
func (s *Inventory) CheckUninstall(ctx context.Context, i Instance, orphan bool) error {
	if _, central := i.Object.(*plugins.AdminPlugin); central && orphan {
		return errors.New("--orphan: a release cannot be left on the platform")
	}
	if owner := metav1.GetControllerOf(i); owner != nil && i.GetDeletionTimestamp() == nil {
		return fmt.Errorf("the PluginPreset %s would make %s again; uninstall pluginpreset/%[1]s, or change its selector or the Cluster's labels", owner.Name, Ref(i))
	}
	return s.client.Delete(ctx, i.Object, client.DryRunAll)
}

// Uninstall deletes an instance, and waits until it is gone or that has failed. With orphan, its releases stay.
func (s *Inventory) Uninstall(ctx context.Context, i Instance, orphan bool) error {
	if orphan {
		patch := fmt.Appendf(nil, `{"metadata": {"uid": %q, "annotations": {%q: "true"}}}`, i.GetUID(), plugins.OrphanAnnotation)
		if err := s.client.Patch(ctx, i.DeepCopyObject().(client.Object), client.RawPatch(types.MergePatchType, patch)); err != nil {
			return err
		}
	}
	if err := s.client.Delete(ctx, i.Object, client.Preconditions{UID: new(i.GetUID())}); client.IgnoreNotFound(err) != nil {
		return err
	}
	return await.Until(ctx, "the end of "+Ref(i), func(ctx context.Context) error {
		live, err := s.reread(ctx, i)
		if apierrors.IsNotFound(err) || (err == nil && live.GetUID() != i.GetUID()) {
			return nil
		} else if err != nil {
			return await.GiveUp(err)
		}
		for _, part := range append(s.pluginsOf(ctx, live), live) {
			ready := part.Ready()
			if ready.Reason == modules.ReasonModuleOff {
				return await.GiveUp(errors.New(ready.Message))
			} else if !orphan && part.GetDeletionTimestamp() != nil && (ready.Reason == plugins.ReasonFailed || ready.Reason == plugins.ReasonClusterUnusable) {
				return await.GiveUp(fmt.Errorf("the controller goes on trying, but: %s", ready.Message))
			}
		}
		return errors.New(live.Ready().Message)
	})
}
