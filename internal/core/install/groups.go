package install

import (
	"context"
	"encoding/json"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

// groupsAnnotation on the providers' ClusterRoleBinding holds the groups that were installed, so that a subject added since can be told from them.
const groupsAnnotation = marketplace.GroupName + "/provider-groups"

// ProviderGroupsJSON is the value of groupsAnnotation.
func (v coreValues) ProviderGroupsJSON() (string, error) {
	text, err := json.Marshal(v.ProviderGroups)
	return string(text), err
}

// providerGroups returns the wanted groups, or else those of the last run.
func providerGroups(ctx context.Context, core *Workspace, wanted []string) (groups []string, _ error) {
	if len(wanted) > 0 {
		return wanted, nil
	}
	var binding rbacv1.ClusterRoleBinding
	if err := core.Get(ctx, client.ObjectKey{Name: "souk:provider"}, &binding); err != nil {
		return []string{DefaultProviderGroup}, client.IgnoreNotFound(err)
	}
	if text, found := binding.Annotations[groupsAnnotation]; found {
		if err := json.Unmarshal([]byte(text), &groups); err != nil {
			return nil, fmt.Errorf("the annotation %s of ClusterRoleBinding %s is damaged; pass --provider-group to `souk install`: %w", groupsAnnotation, binding.Name, err)
		}
		return groups, nil
	}
	// A platform from a release without the annotation has only the subjects.
	for _, subject := range binding.Subjects {
		if subject.Kind == rbacv1.GroupKind {
			groups = append(groups, subject.Name)
		}
	}
	return groups, nil
}
