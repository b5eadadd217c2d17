package pluginclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/plugins/plugin"
)

// Request is what a user asks to install.
type Request struct {
	Definition, Name string
	// At most one of Cluster and Selector is set. With neither, a definition that has one instance means that one.
	Cluster          string
	Selector         *metav1.LabelSelector
	ReleaseNamespace string

	// Set has text for options, and FromSecrets references.
	Set         map[plugins.OptionName]string
	FromSecrets map[plugins.OptionName]plugins.SecretKeyReference
	// Null removes options' defaults, and Unset brings them back.
	Null, Unset []plugins.OptionName
}

// Plan is an instance as it will be.
type Plan struct {
	Instance
	From Definition
	// Exists says that the instance is changed, and not made.
	Exists bool
	// Secret, if not nil, is made for the values of secret options.
	Secret *corev1.Secret
	// before are the values that it has now.
	before []plugins.OptionValue
}

// Plan has kcp check a request by a dry run.
func (s *Inventory) Plan(ctx context.Context, r Request) (*Plan, error) {
	d, err := s.definitionFor(r)
	if err != nil {
		return nil, err
	}
	p := &Plan{From: d}
	if p.Instance, p.Exists, err = s.instanceFor(d, r); err != nil {
		return nil, err
	}
	rules, err := plugin.Compile(d.Spec, d.Central)
	if err != nil {
		return nil, fmt.Errorf("%s is invalid: %w", Ref(d), err)
	}
	if err := p.setValues(rules, r, s.Namespace); err != nil {
		return nil, err
	}
	if _, err := rules.Resolve(*p.Values, p.GetNamespace()); err != nil {
		return nil, fmt.Errorf("%w\nGive options with --set NAME=VALUE; `souk plugins show %s` lists them", err, d.GetName())
	}
	if p.Secret != nil {
		if err := s.client.Create(ctx, p.Secret.DeepCopy(), client.DryRunAll); err != nil {
			return nil, fmt.Errorf("secret options need a Secret; name one that exists with --set-secret: %w", err)
		}
	}
	return p, s.write(ctx, p, p.DeepCopyObject().(client.Object), metav1.DryRunAll)
}

func (s *Inventory) definitionFor(r Request) (Definition, error) {
	if r.Cluster == "" && r.Selector == nil && r.ReleaseNamespace == "" {
		return Find(s.Definitions, "definition", r.Definition)
	}
	own := slices.DeleteFunc(slices.Clone(s.Definitions), func(d Definition) bool { return d.Central })
	d, err := Find(own, "PluginDefinition", r.Definition)
	if _, notCentral := Find(s.Definitions, "definition", r.Definition); err != nil && notCentral == nil {
		err = fmt.Errorf("%s runs on the platform, in your organization's namespace; leave out --cluster, --selector and --release-namespace", r.Definition)
	}
	return d, err
}

func (s *Inventory) instanceFor(d Definition, r Request) (_ Instance, exists bool, err error) {
	own := slices.DeleteFunc(s.InstancesOf(d), func(i Instance) bool {
		return metav1.GetControllerOf(i) != nil || (r.Name != "" && i.GetName() != r.Name)
	})
	if r.Cluster == "" && r.Selector == nil && r.ReleaseNamespace == "" && len(own) == 1 {
		return own[0], true, nil
	}
	wanted, err := s.newInstance(d, r)
	if err != nil {
		return Instance{}, false, err
	}
	found, err := Find(s.Instances, "instance", Ref(wanted))
	switch {
	case err != nil:
		return wanted, false, nil //nolint:nilerr // It is a new one.
	case metav1.GetControllerOf(found) != nil:
		return found, true, fmt.Errorf("%s belongs to the PluginPreset %s; change that, or choose another --name", Ref(found), metav1.GetControllerOf(found).Name)
	case found.Of(d) && found.Where != wanted.Where:
		// A preset with another selector would uninstall from the clusters that it has.
		return found, true, fmt.Errorf("%s exists, and is for %s; choose another --name, or move it with kubectl", Ref(found), found.Where)
	case !found.Of(d):
		return found, true, fmt.Errorf("%s exists, and is of the definition %s; choose another --name", Ref(found), found.Definition)
	}
	// kcp refuses another namespace than the one that it has.
	switch o := found.Object.(type) {
	case *plugins.Plugin:
		o.Spec.ReleaseNamespace = cmp.Or(r.ReleaseNamespace, o.Spec.ReleaseNamespace)
	case *plugins.PluginPreset:
		o.Spec.ReleaseNamespace = cmp.Or(r.ReleaseNamespace, o.Spec.ReleaseNamespace)
	}
	return instanceOf(found.Object), true, nil
}

func (s *Inventory) newInstance(d Definition, r Request) (Instance, error) {
	named := metav1.ObjectMeta{Namespace: d.GetNamespace(), Name: cmp.Or(r.Name, strings.ReplaceAll(d.GetName(), ".", "-"))}
	template := plugins.PluginTemplate{Definition: d.GetName(), ReleaseNamespace: r.ReleaseNamespace}
	var clusters []string
	for _, c := range s.Clusters {
		clusters = append(clusters, c.Name)
	}
	switch {
	case d.Central:
		return instanceOf(&plugins.AdminPlugin{ObjectMeta: named, Spec: plugins.AdminPluginSpec{Definition: d.GetName()}}), nil
	case r.Selector != nil:
		return instanceOf(&plugins.PluginPreset{ObjectMeta: named, Spec: plugins.PluginPresetSpec{ClusterSelector: *r.Selector, PluginTemplate: template}}), nil
	case r.Cluster == "", len(s.Refused) == 0 && !slices.Contains(clusters, r.Cluster):
		return Instance{}, fmt.Errorf("%s runs on your own clusters; pass --selector, or as --cluster one of the Clusters in the namespace %s, which has %s",
			d.GetName(), s.Namespace, cmp.Or(strings.Join(clusters, ", "), "none yet"))
	}
	named.Name = cmp.Or(r.Name, plugin.PresetPlugin(d.GetName(), r.Cluster))
	return instanceOf(&plugins.Plugin{ObjectMeta: named, Spec: plugins.PluginSpec{Cluster: r.Cluster, PluginTemplate: template}}), nil
}

// setValues keeps the values that the request does not name.
func (p *Plan) setValues(rules *plugin.Definition, r Request, namespace string) error {
	var (
		errs    []error
		changed []plugins.OptionValue
		texts   = map[string][]byte{}
		// A new Secret each time, so that nothing else that uses the last one changes.
		secret = p.GetName() + "-" + rand.String(5)
	)
	refer := func(name plugins.OptionName, to plugins.SecretKeyReference) {
		if p.From.Central {
			to.Namespace = namespace
		}
		changed = append(changed, plugins.OptionValue{Name: name, ValueFrom: &plugins.ValueSource{Secret: to}})
	}
	for name, to := range r.FromSecrets {
		refer(name, to)
	}
	for _, name := range r.Null {
		changed = append(changed, plugins.OptionValue{Name: name})
	}
	for name, text := range r.Set {
		if rules.TypeOf(name) == plugins.OptionSecret {
			texts[string(name)] = []byte(text)
			refer(name, plugins.SecretKeyReference{Name: secret, Key: string(name)})
			continue
		}
		value, err := rules.Parse(name, text)
		changed, errs = append(changed, plugins.OptionValue{Name: name, Value: value}), append(errs, err)
	}
	if len(texts) > 0 {
		p.Secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: secret, Labels: map[string]string{plugins.CredentialsLabel: "true"}}, Data: texts}
	}

	for _, name := range r.Unset {
		if !slices.ContainsFunc(*p.Values, func(v plugins.OptionValue) bool { return v.Name == name }) {
			errs = append(errs, fmt.Errorf("--unset: %s has no value for %s", Ref(p), name))
		}
	}
	for _, kept := range *p.Values {
		if !slices.Contains(r.Unset, kept.Name) && !slices.ContainsFunc(changed, func(v plugins.OptionValue) bool { return v.Name == kept.Name }) {
			changed = append(changed, kept)
		}
	}
	slices.SortFunc(changed, func(a, b plugins.OptionValue) int { return cmp.Compare(a.Name, b.Name) })
	p.before, *p.Values = *p.Values, changed
	return errors.Join(errs...)
}

var errChanged = errors.New("has just been changed by someone else; run this again")

// write changes an instance only if its spec is still the one that the plan started from. Its status may have moved on.
func (s *Inventory) write(ctx context.Context, p *Plan, obj client.Object, dryRun ...string) error {
	if !p.Exists {
		return s.client.Create(ctx, obj, &client.CreateOptions{DryRun: dryRun})
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := s.reread(ctx, p.Instance)
		if err != nil {
			return err
		} else if live.GetUID() != p.GetUID() || live.GetGeneration() != p.GetGeneration() {
			return fmt.Errorf("%s %w", Ref(p), errChanged)
		}
		obj.SetResourceVersion(live.GetResourceVersion())
		obj.SetFinalizers(live.GetFinalizers())
		obj.SetLabels(live.GetLabels())
		obj.SetAnnotations(live.GetAnnotations())
		return s.client.Update(ctx, obj, &client.UpdateOptions{DryRun: dryRun})
	})
}

func (s *Inventory) reread(ctx context.Context, i Instance) (Instance, error) {
	fresh, err := s.client.Scheme().New(i.GetObjectKind().GroupVersionKind())
	if err == nil {
		err = s.client.Get(ctx, client.ObjectKeyFromObject(i), fresh.(client.Object))
	}
	if err != nil {
		return i, err
	}
	return instanceOf(fresh.(client.Object)), nil
}
