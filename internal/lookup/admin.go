package lookup

import (
	"maps"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
)

// Each summary names its fields one by one, so that a secret cannot slip in with a new field of a config.

type clusterSummary struct {
	clusterState
	Local      bool              `json:"local"`
	Labels     map[string]string `json:"labels"`
	EntryCount int               `json:"entryCount"`
	Reason     string            `json:"reason"`
	Message    string            `json:"message"`
}

func (s *server) listClusters() any {
	var items []clusterSummary
	for _, c := range s.directory.Clusters(s.directory.Configs.Rules()) {
		labels := map[string]string{}
		maps.Copy(labels, c.Labels)
		items = append(items, clusterSummary{clusterState{c.Name, c.Stale()}, c.Credentials == nil, labels, len(c.Offered()), c.Reason, c.Message})
	}
	return items
}

type tenantSummary struct {
	Name     string                  `json:"name"`
	Spec     lookup.TenantConfigSpec `json:"spec"`
	Clusters []string                `json:"clusters"`
	Problem  string                  `json:"problem,omitempty"`
}

func (s *server) listTenants() any {
	rules, items := s.directory.Configs.Rules(), []tenantSummary{}
	for _, t := range rules.Tenants {
		item := tenantSummary{Name: t.Name, Spec: t.Spec, Clusters: []string{}, Problem: textOf(t.Err)}
		for _, cluster := range rules.All {
			if t.Reaches(cluster.Subject) {
				item.Clusters = append(item.Clusters, cluster.Name)
			}
		}
		items = append(items, item)
	}
	return items
}

type clientSummary struct {
	Name    string               `json:"name"`
	Roles   []lookup.Role        `json:"roles"`
	Tenants []lookup.NamePattern `json:"tenants"`
	User    string               `json:"user,omitempty"`
	Problem string               `json:"problem,omitempty"`
}

func summaryOf(client *lookup.ClientConfig) clientSummary {
	return clientSummary{Name: client.Name, Roles: client.Spec.Roles, Tenants: append([]lookup.NamePattern{}, client.Spec.Tenants...), User: client.Spec.User}
}

func (s *server) listClients() any {
	items := []clientSummary{}
	for _, client := range s.directory.Configs.Clients() {
		item := summaryOf(client)
		_, err := s.directory.Password(client)
		item.Problem = textOf(err)
		items = append(items, item)
	}
	return items
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
