package audience

import (
	"cmp"
	"fmt"
	"slices"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/kit/budget"
)

// Clusters are the installations that a platform knows.
type Clusters struct {
	Local Subject
	// All has the local one too, and is sorted by name.
	All []Cluster
	// Duplicates says why a ClusterConfig does not count, by its name.
	Duplicates map[string]string
}

// Cluster is one installation.
type Cluster struct {
	Subject
	// Credentials are nil for the local one.
	Credentials *lookup.ClusterCredentials
}

// ClustersOf takes the ClusterConfigs that are in the right place, and sorts the slice.
func ClustersOf(configs []*lookup.ClusterConfig) Clusters {
	slices.SortFunc(configs, budget.OldestFirst)
	c := Clusters{Local: Subject{Name: lookup.LocalCluster}, Duplicates: map[string]string{}}
	if i := slices.IndexFunc(configs, func(config *lookup.ClusterConfig) bool { return config.Spec.Credentials == nil }); i >= 0 {
		c.Local = subjectOf(configs[i])
	}
	c.All = []Cluster{{Subject: c.Local}}
	for _, config := range configs {
		switch isLocal, hasItsName := config.Spec.Credentials == nil, config.Name == c.Local.Name; {
		case isLocal && !hasItsName:
			c.Duplicates[config.Name] = fmt.Sprintf("The older ClusterConfig %s describes the local installation. Give this one spec.credentials, or delete one of the two.", c.Local.Name)
		case !isLocal && hasItsName:
			c.Duplicates[config.Name] = "This is the local installation's name. Choose another, or name that one by a ClusterConfig without spec.credentials."
		case !isLocal:
			c.All = append(c.All, Cluster{subjectOf(config), config.Spec.Credentials})
		}
	}
	slices.SortFunc(c.All, func(a, b Cluster) int { return cmp.Compare(a.Name, b.Name) })
	return c
}

func subjectOf(config *lookup.ClusterConfig) Subject {
	subject := Subject{Name: config.Name, Labels: map[string]string{}}
	for _, label := range config.Spec.Labels {
		subject.Labels[label.Name] = label.Value
	}
	return subject
}
