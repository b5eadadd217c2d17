package helm

import (
	"errors"
	"maps"
	"slices"
	"sort"
	"strings"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/yaml"
)

func documentsOf(manifest string) (documents []string) {
	byKey := releaseutil.SplitManifests(manifest)
	keys := slices.Collect(maps.Keys(byKey))
	sort.Sort(releaseutil.BySplitManifestsOrder(keys))
	for _, key := range keys {
		documents = append(documents, byKey[key])
	}
	return documents
}

func manifestOf(documents []string) string { return "---\n" + strings.Join(documents, "\n---\n") }

// asServed rewrites a stored manifest for the cluster as it is now. An object whose kind has gone is left out, and
// one whose version has gone gets another. The kinds of a group whose server is only down have not gone.
func (a access) asServed(manifest string) (served string, gone []Object, _ error) {
	versions, down, err := a.servedKinds()
	if err != nil {
		return "", nil, err
	}
	var kept []string
	for _, document := range documentsOf(manifest) {
		var obj unstructured.Unstructured
		if yaml.Unmarshal([]byte(document), &obj) != nil || obj.IsList() {
			kept = append(kept, document)
			continue
		}
		switch kind := obj.GroupVersionKind(); {
		case down[kind.Group], slices.Contains(versions[kind.GroupKind()], obj.GetAPIVersion()):
			kept = append(kept, document)
		case len(versions[kind.GroupKind()]) > 0:
			obj.SetAPIVersion(versions[kind.GroupKind()][0])
			text, err := yaml.Marshal(obj.Object)
			if err != nil {
				return "", nil, err
			}
			kept = append(kept, string(text))
		default:
			gone = append(gone, Object{Kind: kind.Kind, Name: obj.GetName()})
		}
	}
	return manifestOf(kept), gone, nil
}

// servedKinds returns the API versions of each kind, and the groups that do not answer.
func (a access) servedKinds() (versions map[schema.GroupKind][]string, down map[string]bool, _ error) {
	_, lists, err := a.discovery.ServerGroupsAndResources()
	versions, down = map[schema.GroupKind][]string{}, map[string]bool{}
	if partial, ok := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err); ok {
		for version := range partial.Groups {
			down[version.Group] = true
		}
	} else if err != nil {
		return nil, nil, err
	}
	for _, list := range lists {
		for _, resource := range list.APIResources {
			if kind := schema.FromAPIVersionAndKind(list.GroupVersion, resource.Kind).GroupKind(); !strings.Contains(resource.Name, "/") {
				versions[kind] = append(versions[kind], list.GroupVersion)
			}
		}
	}
	return versions, down, nil
}
