// Package pluginclient finds, installs and uninstalls plugins of both kinds in one workspace, with the user's own credentials.
package pluginclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/spelling"
	"github.com/souk-project/souk/internal/plugins/plugin"
)

const copyTime = 5 * time.Second

var errNoCopies = errors.New("there are none")

// Definition is an AdminPluginDefinition or a PluginDefinition.
type Definition struct {
	client.Object
	Spec               plugins.PluginDefinitionSpec
	Central, Singleton bool
}

// Instance is an AdminPlugin, a Plugin or a PluginPreset. Its fields point into the object.
type Instance struct {
	client.Object
	Definition string
	// Where is for people to read.
	Where  string
	Values *[]plugins.OptionValue
	Status *plugins.Status
	// Release is nil for a preset.
	Release *plugins.Release
}

func instanceOf(obj client.Object) Instance {
	switch o := obj.(type) {
	case *plugins.AdminPlugin:
		return Instance{typed(o), o.Spec.Definition, "the platform", &o.Spec.OptionValues, &o.Status.Status, &o.Status.Release}
	case *plugins.Plugin:
		return Instance{typed(o), o.Spec.Definition, "cluster " + o.Spec.Cluster, &o.Spec.OptionValues, &o.Status.Status, &o.Status.Release}
	default:
		preset, where := o.(*plugins.PluginPreset), "all clusters"
		if selector := &preset.Spec.ClusterSelector; selector.Size() > 0 {
			where = "clusters with " + metav1.FormatLabelSelector(selector)
		}
		return Instance{typed(o), preset.Spec.Definition, where, &preset.Spec.OptionValues, &preset.Status.Status, nil}
	}
}

// Of reports whether it is an instance of a definition.
func (i Instance) Of(d Definition) bool {
	return i.Definition == d.GetName() && i.GetNamespace() == d.GetNamespace()
}

// Ready is Unknown until the controller has reported on the present spec.
func (i Instance) Ready() metav1.Condition {
	if c := meta.FindStatusCondition(i.Status.Conditions, plugins.ConditionReady); c != nil && c.ObservedGeneration == i.GetGeneration() {
		return *c
	}
	return metav1.Condition{Status: metav1.ConditionUnknown, Message: "The controller has not reported on it yet."}
}

// typed sets the kind, which decoding drops.
func typed(obj client.Object) client.Object {
	kinds, _, _ := plugin.Scheme.ObjectKinds(obj)
	obj.GetObjectKind().SetGroupVersionKind(kinds[0])
	return obj
}

// Kind returns that of a Definition or an Instance.
func Kind(obj client.Object) string { return obj.GetObjectKind().GroupVersionKind().Kind }

// Ref is an object's name with its kind, as kubectl takes it.
func Ref(obj client.Object) string { return strings.ToLower(Kind(obj)) + "/" + obj.GetName() }

// Inventory is what a workspace has: the central kinds, and the others in one namespace.
type Inventory struct {
	Workspace   logicalcluster.Path
	Namespace   string
	Definitions []Definition
	Instances   []Instance
	Clusters    []plugins.Cluster
	// Refused has an error for each kind that the user may not list.
	Refused []error

	client client.Client
}

// Read lists all kinds.
func Read(ctx context.Context, config *rest.Config, namespace string) (s *Inventory, err error) {
	s = &Inventory{Namespace: namespace}
	if s.Workspace, err = kcpclient.WorkspaceOf(config); err != nil {
		return nil, err
	}
	if s.client, err = plugin.Scheme.NewClient(config); err != nil {
		return nil, err
	}
	s.awaitCopies(ctx, config)
	lists := []client.ObjectList{
		&plugins.AdminPluginDefinitionList{}, &plugins.PluginDefinitionList{}, &plugins.AdminPluginList{}, &plugins.PluginPresetList{}, &plugins.PluginList{}, &plugins.ClusterList{},
	}
	for _, list := range lists {
		switch err := s.client.List(ctx, list, client.InNamespace(namespace)); {
		case apierrors.IsNotFound(err):
			return nil, fmt.Errorf("the workspace %s has no plugins yet; run `souk marketplace install %s`", s.Workspace, plugins.ExportName)
		case apierrors.IsForbidden(err):
			s.Refused = append(s.Refused, err)
		case err != nil:
			return nil, err
		}
		items, _ := meta.ExtractList(list)
		for _, item := range items {
			s.add(item.(client.Object))
		}
	}
	if len(s.Refused) == len(lists) {
		return nil, fmt.Errorf("you may not see the plugins of %s; ask its admin for the role souk:plugins:editor: %w", s.Workspace, s.Refused[0])
	}
	return s, nil
}

// awaitCopies gives the controller a moment to bring the platform's definitions to a workspace that has only just installed plugins.
func (s *Inventory) awaitCopies(ctx context.Context, config *rest.Config) {
	arrived := func(ctx context.Context) error {
		var copies plugins.AdminPluginDefinitionList
		err := s.client.List(ctx, &copies, client.Limit(1))
		if err != nil || len(copies.Items) > 0 {
			return await.GiveUp(err)
		}
		return errNoCopies
	}
	if !errors.Is(arrived(ctx), errNoCopies) {
		return
	}
	version, err := kcpapi.Detect(config)
	if err != nil {
		return
	}
	bindings, _ := version.ListBindings(ctx, s.client)
	if i := slices.IndexFunc(bindings, func(b *kcpapi.Binding) bool { return b.ExportName == plugins.ExportName }); i >= 0 {
		ctx, cancel := context.WithTimeout(ctx, min(copyTime, time.Until(bindings[i].Created.Add(copyTime))))
		defer cancel()
		_ = await.Until(ctx, "the platform's definitions", arrived)
	}
}

func (s *Inventory) add(obj client.Object) {
	switch o := obj.(type) {
	case *plugins.AdminPluginDefinition:
		s.Definitions = append(s.Definitions, Definition{Object: typed(o), Spec: o.Spec.PluginDefinitionSpec, Central: true, Singleton: o.Spec.Singleton})
	case *plugins.PluginDefinition:
		s.Definitions = append(s.Definitions, Definition{Object: typed(o), Spec: o.Spec})
	case *plugins.Cluster:
		s.Clusters = append(s.Clusters, *o)
	default:
		s.Instances = append(s.Instances, instanceOf(o))
	}
}

// InstancesOf returns a definition's.
func (s *Inventory) InstancesOf(d Definition) []Instance {
	return slices.DeleteFunc(slices.Clone(s.Instances), func(i Instance) bool { return !i.Of(d) })
}

// ErrNoMatch is in the error for a name that nothing has.
var ErrNoMatch = errors.New("there is no")

// Find returns the one object that has a name, or a kind and a name as in Ref.
func Find[T client.Object](among []T, what, name string) (found T, err error) {
	var names, refs []string
	for _, obj := range among {
		names = append(names, obj.GetName())
		if obj.GetName() == name || strings.EqualFold(Ref(obj), name) {
			found, refs = obj, append(refs, Ref(obj))
		}
	}
	switch len(refs) {
	case 0:
		return found, fmt.Errorf("%w %s %q here%s", ErrNoMatch, what, name, cmp.Or(spelling.Suggest(name, names), "; see `souk plugins list`"))
	case 1:
		return found, nil
	default:
		return found, fmt.Errorf("more than one %s is named %s; say %s", what, name, strings.Join(refs, " or "))
	}
}
