package helm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/kube"
	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/souk-project/souk/internal/kit/status"
)

// MaxKept bounds how many kept objects are named.
const MaxKept = 100

// Kept returns the objects that hold data, and that only a release's earlier revisions had, as far as its history goes.
func (c Cluster) Kept(ctx context.Context, name types.NamespacedName) ([]Object, error) {
	s, err := c.open(ctx, name)
	if err != nil {
		return nil, err
	}
	good := s.history.deployed()
	if good == nil {
		return nil, nil
	}
	current, err := s.dataObjectsIn(good)
	if err != nil {
		return nil, err
	}
	kept, _, err := s.kept(good, current, nil)
	return kept, err
}

// kept also looks for those that were known before.
func (s *session) kept(good *release.Release, current kube.ResourceList, known []Object) (kept []Object, versions []ObjectVersion, _ error) {
	earlier := &release.Release{}
	for _, o := range known {
		earlier.Manifest += fmt.Sprintf("\n---\napiVersion: %q\nkind: %q\nmetadata: {namespace: %q, name: %q}", o.APIVersion, o.Kind, o.Namespace, o.Name)
	}
	var candidates kube.ResourceList
	for _, r := range append(slices.Clone(s.history), earlier) {
		if r.Version == good.Version {
			continue
		}
		// A revision that failed may have a manifest that cannot be read, and has then made nothing.
		withData, _ := s.dataObjectsIn(r)
		candidates = append(candidates, without(without(withData, current), candidates)...)
	}
	for _, info := range candidates {
		live, err := fetch(info)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", objectOf(info), err)
		}
		if live != nil && live.GetDeletionTimestamp() == nil && s.protector.owns(live) && len(kept) < MaxKept {
			kept, versions = append(kept, objectOf(info)), append(versions, versionOf(pathOf(info), live, healthProblem{}))
		}
	}
	slices.SortFunc(kept, func(a, b Object) int { return cmp.Compare(a.String(), b.String()) })
	return kept, versions, nil
}

// dataObjectsIn parses only the documents that name such a kind.
func (s *session) dataObjectsIn(r *release.Release) (kube.ResourceList, error) {
	documents := slices.DeleteFunc(documentsOf(r.Manifest), func(document string) bool {
		return !slices.ContainsFunc(dataKinds, func(kind schema.GroupKind) bool { return strings.Contains(document, kind.Kind) })
	})
	objects, err := s.KubeClient.Build(strings.NewReader(manifestOf(documents)), false)
	return objects.Filter(holdsData), err
}

// DescribeKept returns a sentence, with a space before it, or nothing.
func DescribeKept(kept []Object) string {
	if len(kept) == 0 {
		return ""
	}
	names := make([]string, len(kept))
	for i, o := range kept {
		names[i] = o.String()
	}
	return " The chart no longer has these objects, which may hold data, and stay until you delete them: " + status.Some(names) + "."
}
